from calibration.runs import api, views
from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.authority.policy import PromotionPolicy

urlpatterns = [
    page("calibrations/", views.calibrations, name="calibrations", get=READ, post=MANAGE, query=["gold"]),
    page(
        "judges/<int:pk>/calibrate/", views.calibrations, name="judge-calibrate", get=READ, post=MANAGE, query=["gold"]
    ),
    page("calibrations/requests/<int:pk>/", views.calibration_request, name="calibration-request", get=READ),
    page("calibrations/<int:pk>/", views.calibration, name="calibration", get=READ),
    page(
        "calibrations/<int:pk>/cases/",
        views.calibration_cases,
        name="calibration-cases",
        get=READ,
        query=views.ScoredCaseFilter,
    ),
    page(
        "calibrations/<int:pk>/claims/", views.calibration_claims, name="calibration-claims", get=READ, query=["figure"]
    ),
    page(
        "calibrations/<int:pk>/misses/", views.calibration_misses, name="calibration-misses", get=READ, query=["group"]
    ),
    page("calibrations/<int:pk>/misses/<int:case_id>/", views.act_on_miss, name="calibration-miss", post=MANAGE),
    endpoint("calibrations/", api.Calibrations, name="calibrations", get=READ, post=MANAGE),
    endpoint("calibration-requests/<int:id>/", api.OneRequest, name="calibration-request", get=READ),
    endpoint("calibrations/<int:id>/", api.OneCalibration, name="calibration", get=READ),
    endpoint("calibrations/<int:id>/cases/", api.CasesOfCalibration, name="calibration-cases", get=READ),
    endpoint("calibrations/<int:id>/claims/", api.ClaimsOfCalibration, name="calibration-claims", get=READ),
    endpoint(
        "calibrations/<int:id>/misses/", api.MissesOfCalibration, name="calibration-misses", get=READ, post=MANAGE
    ),
    policy_endpoint(PromotionPolicy),
]
