from calibration.api import bias as bias_api
from calibration.web import bias
from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("judges/<int:pk>/bias/", bias.audits, name="judge-bias", get=READ, post=MANAGE),
    page("judges/bias/<int:pk>/", bias.detail, name="bias-audit", get=READ),
    page("judges/bias/<int:pk>/repeat/", bias.repeat, name="bias-repeat", post=MANAGE),
    page("judges/bias/<int:pk>/shortened/", bias.shortened, name="bias-shortened", get=MANAGE, post=MANAGE),
    page("judges/bias/rewrites/<int:pk>/check/", bias.check, name="bias-check", post=MANAGE),
    page("judges/bias/<int:pk>/mark/", bias.mark, name="bias-mark", post=MANAGE),
    endpoint("judges/<int:id>/bias-audits/", bias_api.JudgeAudits, name="judge-bias", get=READ, post=MANAGE),
    endpoint("bias-audits/<int:id>/", bias_api.OneAudit, name="bias-audit", get=READ),
    endpoint("bias-audits/<int:id>/repeats/", bias_api.Repeats, name="bias-repeat", post=MANAGE),
    endpoint("bias-audits/<int:id>/shortened/", bias_api.Shortenings, name="bias-shortened", get=READ, post=MANAGE),
    endpoint("shortened-answers/<int:id>/check/", bias_api.Check, name="bias-check", post=MANAGE),
    endpoint("bias-audits/<int:id>/marks/", bias_api.Marks, name="bias-mark", post=MANAGE),
]
