from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request, paginate
from review.judges.queries import judges_of
from review.uploads import actions
from review.uploads.choices import ImportChoices
from review.uploads.forms import ChoicesForm
from review.uploads.models import Upload
from review.uploads.queries import find_upload, preview


def uploads(request: Request, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        upload = actions.receive(actor=request.actor, workspace=workspace, files=request.FILES.getlist("files"))
        return redirect("upload", workspace.slug, upload.pk)
    listed = Upload.objects.filter(workspace=workspace).select_related("created_by").defer("problems").order_by("-pk")
    context = {"page": paginate(request, listed, 15), "limit": actions.MAX_UPLOAD_BYTES // 2**30}
    return render(request, "uploads/list.html", context)


def upload(request: Request, workspace: Workspace, upload_id: int) -> HttpResponse:
    found = find_upload(request.actor, workspace, upload_id)
    if request.htmx:  # Polling for progress.
        return (
            render(request, "uploads/progress.html", {"upload": found})
            if found.is_busy
            else HttpResponseClientRefresh()
        )
    if found.state != Upload.State.DRAFT:
        return render(request, "uploads/run.html", {"upload": found})
    shown, chosen = preview(found), ImportChoices.model_validate(found.choices)
    form = ChoicesForm(request.POST or None, workspace=workspace, chosen=chosen, preview=shown)
    if form.is_valid():
        found = actions.choose(actor=request.actor, workspace=workspace, upload_id=found.pk, choices=form.choices)
        step = request.POST.get("step")
        if step in ("check", "import") and not preview(found).questions:
            actions.start(actor=request.actor, workspace=workspace, upload_id=found.pk, dry_run=step == "check")
        return redirect("upload", workspace.slug, found.pk)
    context = {
        "upload": found,
        "preview": shown,
        "form": form,
        "problems": paginate(request, shown.questions or found.problems or shown.problems, 20),
        "judges": judges_of(workspace),
    }
    return render(request, "uploads/draft.html", context)


def discard(request: Request, workspace: Workspace, upload_id: int) -> HttpResponse:
    actions.discard(actor=request.actor, workspace=workspace, upload_id=upload_id)
    messages.success(request, "The upload was discarded, and none of it was stored.")
    return redirect("uploads", workspace.slug)
