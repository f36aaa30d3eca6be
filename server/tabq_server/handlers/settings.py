"""ListSettings: the engine's rules for each setting, with the words of settings.proto."""

from tabq_engine.settings import SETTINGS
from tabq_proto.comments import comments
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.settings_pb2 import Settings
from tabq_server.handlers.backend import Backend


def list_settings(_: Backend, request: calls.ListSettingsRequest) -> calls.ListSettingsResponse:
    """ListSettings: what each setting means and takes, and where it applies."""
    response = calls.ListSettingsResponse()
    for field in Settings.DESCRIPTOR.fields:
        rules = SETTINGS[field.name]
        setting = response.settings.add(
            name=field.name,
            description=comments()[f"Settings.{field.name}"],
            accepts=rules.values.description,
            choices=rules.values.choices,
            is_flag=field.type == field.TYPE_BOOL,
        )
        if rules.applies:
            setting.applies.settings.extend(rules.applies.settings)
            setting.applies.choices.extend(rules.applies.choices)
    return response
