from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.views import WorkspaceView
from judgegov.webhooks import actions
from judgegov.webhooks.actions import delivery_log, get_webhook
from judgegov.webhooks.models import Attempt, Message, Topic, Webhook


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.values), allow_empty=False)

    class Meta:
        model = Webhook
        fields = ["id", "url", "format", "topics", "paused", "created_at"]
        read_only_fields = ["paused", "created_at"]


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(read_only=True)

    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]


class WebhookChangeSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(required=False)
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.values), allow_empty=False, required=False)
    paused = serializers.BooleanField(required=False)


class WebhookAttemptSerializer(serializers.ModelSerializer[Attempt]):
    class Meta:
        model = Attempt
        fields = ["at", "status", "error", "milliseconds"]


class WebhookMessageSerializer(serializers.ModelSerializer[Message]):
    attempts = WebhookAttemptSerializer(many=True)

    class Meta:
        model = Message
        fields = ["id", "uid", "topic", "summary", "state", "next_attempt_at", "created_at", "attempts"]


class WebhookResendSerializer(serializers.Serializer[Any]):
    message = serializers.IntegerField(required=False, help_text="Left out: every message that is not delivered.")


class WebhookResentSerializer(serializers.Serializer[Any]):
    messages = serializers.IntegerField()


class MessageFilter(django_filters.FilterSet):
    class Meta:
        model = Message
        fields = ["state"]


class Webhooks(WorkspaceView):
    queryset = Webhook.objects.none()
    serializer_class = WebhookSerializer

    @extend_schema(summary="List webhooks", responses=WebhookSerializer(many=True), operation_id="webhooks_list")
    def get(self, request: Request) -> Response:
        return self.page_of(self.workspace.webhooks.all())

    @extend_schema(summary="Add a webhook", responses={201: WebhookWithSecretSerializer})
    def post(self, request: Request) -> Response:
        fields = self.validated(WebhookSerializer)
        added = actions.add_webhook(actor=self.actor, workspace=self.workspace, **fields)
        return Response(WebhookWithSecretSerializer(added).data, status=201)


class OneWebhook(WorkspaceView):
    @extend_schema(summary="Read a webhook", responses=WebhookSerializer)
    def get(self, request: Request, webhook_id: int) -> Response:
        return Response(WebhookSerializer(get_webhook(self.workspace, webhook_id)).data)

    @extend_schema(
        summary="Change, pause or resume a webhook", request=WebhookChangeSerializer, responses=WebhookSerializer
    )
    def patch(self, request: Request, webhook_id: int) -> Response:
        webhook = get_webhook(self.workspace, webhook_id)
        changes = self.validated(WebhookChangeSerializer)
        actions.change_webhook(actor=self.actor, webhook=webhook, **changes)
        return Response(WebhookSerializer(webhook).data)

    @extend_schema(summary="Delete a webhook and its log", responses={204: None})
    def delete(self, request: Request, webhook_id: int) -> Response:
        actions.delete_webhook(actor=self.actor, webhook=get_webhook(self.workspace, webhook_id))
        return Response(status=204)


class Rotate(WorkspaceView):
    @extend_schema(summary="Make a new signing secret", request=None, responses=WebhookWithSecretSerializer)
    def post(self, request: Request, webhook_id: int) -> Response:
        webhook = get_webhook(self.workspace, webhook_id)
        actions.rotate_secret(actor=self.actor, webhook=webhook)
        return Response(WebhookWithSecretSerializer(webhook).data)


class SendTest(WorkspaceView):
    @extend_schema(summary="Send a test message now", request=None, responses=WebhookMessageSerializer)
    def post(self, request: Request, webhook_id: int) -> Response:
        message = actions.send_test(actor=self.actor, webhook=get_webhook(self.workspace, webhook_id))
        return Response(WebhookMessageSerializer(message).data)


class Resend(WorkspaceView):
    @extend_schema(summary="Send messages again", request=WebhookResendSerializer, responses=WebhookResentSerializer)
    def post(self, request: Request, webhook_id: int) -> Response:
        webhook = get_webhook(self.workspace, webhook_id)
        message_id = self.validated(WebhookResendSerializer).get("message")
        return Response({"messages": actions.send_again(actor=self.actor, webhook=webhook, message_id=message_id)})


class Log(WorkspaceView):
    queryset = Message.objects.none()
    serializer_class = WebhookMessageSerializer
    filterset_class = MessageFilter

    @extend_schema(summary="Read the delivery log", responses=WebhookMessageSerializer(many=True))
    def get(self, request: Request, webhook_id: int) -> Response:
        return self.page_of(self.filter_queryset(delivery_log(get_webhook(self.workspace, webhook_id))))
