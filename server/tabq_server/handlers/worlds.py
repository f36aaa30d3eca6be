"""The calls on worlds."""

import re
from pathlib import PurePosixPath
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict

from tabq_engine.errors import InvalidInput, NotFound, NotPossible
from tabq_engine.wording import listed, quoted
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.worlds_pb2 import Preset, World, WorldSpec
from tabq_server.handlers.backend import Backend, preset_spec
from tabq_server.handlers.fields import checked_text
from tabq_server.handlers.lookups import find_world
from tabq_server.handlers.messages import stored_world_message, world_message
from tabq_server.handlers.paging import Page
from tabq_server.handlers.portraits import add_portrait
from tabq_server.store import experiments, worlds
from tabq_server.store.chores import Chore
from tabq_server.store.database import Connection
from tabq_server.worlds import world as model
from tabq_server.worlds.presets import PRESETS, preset_name


def create_world(backend: Backend, request: calls.CreateWorldRequest) -> World:
    """CreateWorld: build a world, store it unless asked not to, and say what was understood."""
    if request.HasField("upload"):
        request.spec.file = request.upload.data
    world = backend.build(request.spec)
    if request.validate_only:
        return _unstored(world, request.spec)
    new = new_world(world, request.spec)
    with new.write(backend.database) as connection:
        notes = store_world(connection, new, request.spec)
        return _stored(connection, world.id, notes=notes, grid=world.labels.grid)


def _unstored(world: model.World, spec: WorldSpec) -> World:
    description = world.describe() | {"options": _options(spec)}
    name = name_for(spec, world)
    return world_message(description, id=world.id, name=name, grid=world.labels.grid)


def _stored(connection: Connection, world_id: str, **known: Any) -> World:
    names = worlds.names_of(connection, [world_id])[world_id]
    return stored_world_message(worlds.describe(connection, world_id), names=names, **known)


def _options(spec: WorldSpec) -> dict[str, Any]:
    """All of the spec but its name and its content, as JSON."""
    sources = {field.name for field in spec.DESCRIPTOR.oneofs_by_name["source"].fields}
    left_out = (sources - {"preset"}) | {"name"}
    kept = {field.name: value for field, value in spec.ListFields() if field.name not in left_out}
    return MessageToDict(WorldSpec(**kept), preserving_proto_field_name=True)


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


def new_world(world: model.World, spec: WorldSpec) -> worlds.NewWorld:
    """The world, to be stored with the options of its spec."""
    return worlds.NewWorld(world, _options(spec))


def store_world(connection: Connection, new: worlds.NewWorld, spec: WorldSpec) -> list[str]:
    """Store a world under the spec's name, and return the notes for its creator."""
    world = new.world
    name, notes = name_for(spec, world), list(world.notes)
    new.add(connection)
    known_as = worlds.names_of(connection, [world.id])[world.id]
    is_made_up = not spec.name and name.endswith(f"-{world.id[:6]}")
    if known_as[:1] == [name] or (known_as and is_made_up):
        return notes
    if known_as and name not in known_as:
        others = listed(list(map(quoted, known_as)))
        notes.append(f"This content was stored already, as {others}. It is now {quoted(name)} too.")
    if earlier := worlds.give_name(connection, world.id, name):
        notes.append(
            f"The name {quoted(name)} has moved to this world. "
            f"Its earlier runs are under {earlier}."
        )
    return notes


def get_world(backend: Backend, request: calls.GetWorldRequest) -> World:
    """GetWorld: a stored world, or a preset, whether or not it is stored."""
    world, labels, description = _look_up(backend, request)
    if request.with_picture:
        add_portrait(backend, world, labels, description)
    return world


def _look_up(
    backend: Backend, request: calls.GetWorldRequest
) -> tuple[World, model.Labels, model.Description]:
    with backend.database.read() as connection:
        spec = preset_spec(request.world)
        key = spec.preset if spec else request.world  # a preset may go by a Gymnasium id too
        if spec is None or worlds.find(connection, key):
            world_id = find_world(connection, key)
            labels = worlds.load_labels(connection, world_id)
            stored = _stored(connection, world_id, grid=labels.grid, text_states=labels.are_text)
            return stored, labels, worlds.describe(connection, world_id).description
    preset = backend.build(spec)
    return _unstored(preset, spec), preset.labels, preset.describe()


def list_worlds(backend: Backend, request: calls.ListWorldsRequest) -> calls.ListWorldsResponse:
    """ListWorlds: a page of the stored worlds, the newest first."""
    page = Page(request, key_format="d8s")  # when it was stored, and its id
    after = page.after and [page.after[0], page.after[1].hex()]
    with backend.database.read() as connection:
        fetched = worlds.newest(connection, after, page.limit)
        names = worlds.names_of(connection, [row.id for row in fetched])
    rows, token = page.cut(fetched, lambda row: (row.created, bytes.fromhex(row.id)))
    found = [stored_world_message(row, names=names[row.id]) for row in rows]
    return calls.ListWorldsResponse(worlds=found, next_page_token=token)


def delete_world(backend: Backend, request: calls.DeleteWorldRequest) -> Empty:
    """DeleteWorld: remove a world, and with `force` its experiments."""
    with backend.database.read() as connection:  # a name's near misses can take a while to find
        world_id = find_world(connection, request.world)
    with backend.database.write() as connection:
        _check_may_delete(connection, world_id, request)
        experiment_ids = experiments.delete_on_world(connection, world_id)
        worlds.delete(connection, world_id)
        chore = Chore(experiment_ids)
        chore.advance(connection)
    for experiment_id in experiment_ids:
        backend.scheduler.forget(experiment_id)
    backend.scheduler.chores.finish_or_leave(chore)
    backend.database.release_space()
    return Empty()


def _check_may_delete(
    connection: Connection, world_id: str, request: calls.DeleteWorldRequest
) -> None:
    worlds.check_kept(connection, world_id)
    world = _stored(connection, world_id)
    name = quoted(world.name or world.id)
    if request.HasField("create_time") and request.create_time != world.create_time:
        raise NotFound(f"world {name} was stored at another time than create_time, so it is kept")
    if not request.force and experiments.newest(connection, experiments.Filter(world.id), 1):
        raise NotPossible(f"world {name} has experiments; use force to delete them too")


def list_presets(_: Backend, request: calls.ListPresetsRequest) -> calls.ListPresetsResponse:
    """ListPresets: the built-in worlds."""
    presets = [Preset(name=name, description=one.description) for name, one in PRESETS.items()]
    return calls.ListPresetsResponse(presets=presets)
