"""The calls on worlds."""

import re
from pathlib import PurePosixPath

from google.protobuf.empty_pb2 import Empty

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.wording import quoted
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.worlds_pb2 import Preset, World, WorldSpec
from tabq_server.handlers.backend import Backend, checked_text, find_world, spec_of
from tabq_server.handlers.messages import stored_world_message, world_message
from tabq_server.handlers.paging import Page
from tabq_server.store import experiments, worlds
from tabq_server.store.database import Connection
from tabq_server.worlds import world as model
from tabq_server.worlds.presets import PRESETS, preset_name


def create_world(backend: Backend, request: calls.CreateWorldRequest) -> World:
    """CreateWorld: build a world, store it unless asked not to, and say what was understood."""
    world = backend.build(request.spec)
    name = name_for(request.spec, world)
    if request.validate_only:
        return world_message(world.describe(), id=world.id, name=name, grid=world.labels.grid)
    with backend.database.write() as connection:
        notes = store_world(connection, world, name)
        message = stored_world_message(worlds.describe(connection, world.id), notes=notes)
    message.name = name
    message.grid.extend(world.labels.grid)
    return message


def name_for(spec: WorldSpec, world: model.World) -> str:
    """The name given, or else the preset's or the file's, or else one made from the id."""
    given = {field.name for field, _ in spec.ListFields()} - {"name"}
    if given == {"preset"} and spec.name in ("", spec.preset):
        return preset_name(spec.preset) or spec.preset

    if spec.name:
        if not _is_free(checked_text("name", spec.name)):
            raise InvalidInput(
                f"name {quoted(spec.name)} is kept for presets or ids; choose another"
            )
        return spec.name
    stem = PurePosixPath(spec.file_name.removesuffix(".gz")).stem
    if _is_free(stem) and len(stem) <= 200 and stem.isprintable():
        return stem
    source = "grid" if world.labels.grid else "table" if world.kind == "model" else world.kind
    return f"{spec.preset or source}-{world.id[:6]}"


def _is_free(name: str) -> bool:
    """A preset's name stands for the preset alone, an id for its world, and dots for URL paths."""
    return not preset_name(name) and not re.fullmatch(r"[0-9a-f]{16}|\.*", name)


def store_world(connection: Connection, world: model.World, name: str) -> list[str]:
    """Store a world under a name, and return the notes for its creator."""
    earlier = worlds.add(connection, world, name)
    moved = (
        f"The name {quoted(name)} has moved to this world. Its earlier runs are under {earlier}."
    )
    return [*world.notes, moved] if earlier else world.notes


def get_world(backend: Backend, request: calls.GetWorldRequest) -> World:
    """GetWorld: a stored world, or a preset, whether or not it is stored."""
    with backend.database.read() as connection:
        spec = spec_of(request)
        if spec is None or worlds.find(connection, request.world):
            world_id = find_world(connection, request.world)
            grid = worlds.load_labels(connection, world_id).grid
            return stored_world_message(worlds.describe(connection, world_id), grid=grid)
    return create_world(backend, calls.CreateWorldRequest(spec=spec, validate_only=True))


def list_worlds(backend: Backend, request: calls.ListWorldsRequest) -> calls.ListWorldsResponse:
    """ListWorlds: a page of the stored worlds, the newest first."""
    page = Page(request, key_format="d8s")  # when it was stored, and its id
    after = page.after and [page.after[0], page.after[1].hex()]
    with backend.database.read() as connection:
        fetched = worlds.newest(connection, after, page.limit)
    rows, token = page.cut(fetched, lambda row: (row.created, bytes.fromhex(row.id)))
    return calls.ListWorldsResponse(worlds=map(stored_world_message, rows), next_page_token=token)


def delete_world(backend: Backend, request: calls.DeleteWorldRequest) -> Empty:
    """DeleteWorld: remove a world, and with `force` its experiments."""
    with backend.database.write() as connection:
        world_id = find_world(connection, request.world)
        if not request.force and experiments.newest(connection, 1, world_id=world_id):
            raise NotPossible(
                f"world {quoted(request.world)} has experiments; use force to delete them too"
            )
        worlds.delete(connection, world_id)
    backend.database.release_space()
    return Empty()


def list_presets(_: Backend, request: calls.ListPresetsRequest) -> calls.ListPresetsResponse:
    """ListPresets: the built-in worlds."""
    presets = [Preset(name=name, description=one.description) for name, one in PRESETS.items()]
    return calls.ListPresetsResponse(presets=presets)
