from django.urls import path

from judgegov.base.api import reference

urlpatterns = [
    path("api/schema/", reference.schema, name="api-schema"),
    path("api/docs/", reference.reference, name="api-docs"),
]
