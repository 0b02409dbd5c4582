from calibration.risk import api, views
from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("trust/risk/", views.risk_rules, name="risk-rules", get=READ, post=MANAGE),
    page("trust/risk/<int:pk>/", views.risk_rules, name="risk-rule", get=READ, post=MANAGE),
    page("trust/risk/<int:pk>/adopt/", views.adopt, name="risk-adopt", post=MANAGE),
    endpoint("risk-rules/", api.RiskRulesView, name="risk-rules", get=READ, post=MANAGE),
    endpoint("risk-rules/<int:id>/", api.RiskRuleView, name="risk-rule", get=READ),
    endpoint("risk-rules/<int:id>/adopt/", api.RiskAdoptionView, name="risk-adopt", post=MANAGE),
]
