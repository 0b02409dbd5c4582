import pkgutil
from importlib import import_module

from django.urls import include, path

from judgegov.api import views as api
from judgegov.web import pages

# Importing a module of these packages registers its routes. `site` is last: it mounts the others' policies.
for package in ("review.web", "review.api", "calibration.web", "calibration.api", "judgegov.site"):
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)

urlpatterns = [
    *api.ROUTES,
    *pages.ROUTES,
    path("accounts/", include("allauth.urls")),
    path("", include("judgegov.runtime.urls")),
]
handler404 = "judgegov.api.errors.page_not_found"
handler500 = "judgegov.api.errors.server_error"
