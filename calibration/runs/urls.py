from calibration.api import calibrations as calibrations_api
from calibration.runs.policy import PromotionPolicy
from calibration.web import calibrations
from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("calibrations/", calibrations.calibrations, name="calibrations", get=READ, post=MANAGE),
    page("judges/<int:pk>/calibrate/", calibrations.calibrations, name="judge-calibrate", get=READ, post=MANAGE),
    page("calibrations/requests/<int:pk>/", calibrations.calibration_request, name="calibration-request", get=READ),
    page("calibrations/<int:pk>/", calibrations.calibration, name="calibration", get=READ),
    page("calibrations/<int:pk>/cases/", calibrations.calibration_cases, name="calibration-cases", get=READ),
    endpoint("calibrations/", calibrations_api.Calibrations, name="calibrations", get=READ, post=MANAGE),
    endpoint("calibration-requests/<int:id>/", calibrations_api.OneRequest, name="calibration-request", get=READ),
    endpoint("calibrations/<int:id>/", calibrations_api.OneCalibration, name="calibration", get=READ),
    endpoint("calibrations/<int:id>/cases/", calibrations_api.CasesOfCalibration, name="calibration-cases", get=READ),
    policy_endpoint(PromotionPolicy),
]
