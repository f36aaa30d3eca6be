"""What all of the client's calls share."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tabq.connection import Connection
from tabq.references import world_fields
from tabq.simulators.known import Simulators
from tabq.sources import is_gymnasium_id, to_spec
from tabq_engine.errors import NotFound, NotPossible


class Calls:
    def __init__(self, connection: Connection, simulators: Simulators) -> None:
        self._connection, self._simulators = connection, simulators
        self._call = connection.call
        self._list_all = connection.list_all

    def _world_to_use(
        self, world: object, options: Mapping[str, Any] | None = None, as_name: bool = False
    ) -> dict[str, Any]:
        """A request's `world` or `spec`.

        Text that looks like a path or a Gymnasium id, but leads to neither, may be a stored world's
        name. With `as_name`, a Gymnasium id is taken as a name from the start.
        """
        try:
            fields = world_fields(world, options)
            if not as_name and is_gymnasium_id(fields.get("world", "")):
                return {"spec": to_spec(world)}
        except (NotFound, NotPossible):
            with suppress(NotFound):
                if isinstance(world, str) and not options:
                    return {"world": self._call("GetWorld", world=world).id}
            raise
        return fields

    def _stored_world(self, world: object, options: Mapping[str, Any] | None = None) -> str:
        """The name or id of a stored world. A source stands for its content as it is now."""
        fields = self._world_to_use(world, options, as_name=True)
        if "world" in fields:
            return str(fields["world"])
        built = self._call("CreateWorld", **fields, validate_only=True)
        try:
            return str(self._call("GetWorld", world=built.id).id)
        except NotFound:
            raise NotFound(
                "nothing has been trained on this content with these options; "
                f'train it, or ask by a name such as "{built.name}" for the world that has it'
            ) from None
