from calibration.bias import api, views
from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("judges/<int:pk>/bias/", views.audits, name="judge-bias", get=READ, post=MANAGE),
    page("judges/bias/<int:pk>/", views.detail, name="bias-audit", get=READ, query=["group"]),
    page("judges/bias/<int:pk>/repeat/", views.repeat, name="bias-repeat", post=MANAGE),
    page("judges/bias/<int:pk>/shortened/", views.shortened, name="bias-shortened", get=MANAGE, post=MANAGE),
    page("judges/bias/rewrites/<int:pk>/check/", views.check, name="bias-check", post=MANAGE),
    page("judges/bias/<int:pk>/mark/", views.mark, name="bias-mark", post=MANAGE),
    endpoint("judges/<int:id>/bias-audits/", api.JudgeBiasAudits, name="judge-bias", get=READ, post=MANAGE),
    endpoint("bias-audits/<int:id>/", api.BiasAuditView, name="bias-audit", get=READ),
    endpoint("bias-audits/<int:id>/repeats/", api.RepeatBiasAuditView, name="bias-repeat", post=MANAGE),
    endpoint("bias-audits/<int:id>/shortened/", api.Shortenings, name="bias-shortened", get=READ, post=MANAGE),
    endpoint("shortened-answers/<int:id>/check/", api.ShorteningCheckView, name="bias-check", post=MANAGE),
    endpoint("bias-audits/<int:id>/marks/", api.Marks, name="bias-mark", post=MANAGE),
]
