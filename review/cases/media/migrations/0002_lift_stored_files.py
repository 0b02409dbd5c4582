"""Earlier releases kept a case's files inside its text. They move out, and lose their location and camera data."""

from typing import Any

from django.db import migrations
from django.db.models import Q, TextField
from django.db.models.functions import Cast, Concat

from review.cases.content import Content
from review.cases.media.lifting import Lifter

PARTS = ("input", "context", "answer_a", "answer_b", "reference")


def lift(apps: Any, schema_editor: Any) -> None:
    Case, CaseText = apps.get_model("cases", "Case"), apps.get_model("cases", "CaseText")
    StoredMedium, MediumUse = apps.get_model("media", "StoredMedium"), apps.get_model("media", "MediumUse")
    texts = CaseText._base_manager.alias(whole=Concat(*(Cast(name, TextField()) for name in (*PARTS, "metadata"))))
    signs = Q(case__has_media=True) | Q(whole__regex=r';base64,|iVBORw0KGgo|/9j\\*/|"(file_data|input_audio)"')
    for case_id, workspace_id in list(texts.filter(signs).values_list("case_id", "case__workspace_id")):
        text, lifter = CaseText._base_manager.filter(pk=case_id), Lifter()
        *parts, metadata = text.values_list(*PARTS, "metadata").get()
        content = lifter.content(Content(*parts))
        lifted = {name: getattr(content, name) for name in PARTS if getattr(content, name) is not None}
        text.update(**lifted, metadata=lifter.in_place(metadata))
        for digest, (kept, file) in lifter.files.items():
            fields = {name: value for name, value in kept._asdict().items() if hasattr(StoredMedium, name)}
            fields["content"] = file
            medium, _ = StoredMedium._base_manager.get_or_create(workspace_id=workspace_id, digest=digest, defaults=fields)
            MediumUse._base_manager.create(case_id=case_id, medium=medium)
        if lifter.files:
            Case._base_manager.filter(pk=case_id, has_media=False).update(has_media=True)


class Migration(migrations.Migration):
    dependencies = [("media", "0001_files")]
    operations = [migrations.RunPython(lift)]
