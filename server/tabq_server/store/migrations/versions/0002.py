"""Version 0.2.0."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.rename_table("states", "checkpoints")
    op.alter_column("checkpoints", "learner", new_column_name="arrays")
    op.alter_column("origins", "learner", new_column_name="arrays")
    op.add_column("world_names", sa.Column("earlier_id", sa.Text()))
    op.create_index("runs_by_rank", "runs", ["rank", "id"])
    _index_runs("running_runs", "status = 'running'", ["experiment_id"])
    _index_runs(
        "unfinished_runs", "status IN ('queued', 'running')", ["experiment_id", "seed", "id"]
    )
    op.add_column("worlds", sa.Column("deleting", sa.Boolean()))
    op.add_column("settings", sa.Column("chosen", sa.Text()))
    op.add_column("runs", sa.Column("average_reward", sa.Double()))
    op.add_column("runs", sa.Column("value_error", sa.Double()))
    op.add_column("runs", sa.Column("shortfall", sa.Double()))
    op.add_column("runs", sa.Column("better_discount", sa.Double()))
    op.add_column("runs", sa.Column("better_reward", sa.Double()))
    op.add_column("runs", sa.Column("ranking_reward", sa.Double()))
    op.add_column("runs", sa.Column("ranking_margin", sa.Double()))
    op.add_column("runs", sa.Column("gain_margin", sa.Double()))
    op.add_column("runs", sa.Column("thin_share", sa.Double()))
    op.add_column("runs", sa.Column("at_face_value", sa.Boolean()))
    op.add_column("runs", sa.Column("answer_steps", sa.BigInteger()))
    op.add_column("runs", sa.Column("still_rising", sa.Boolean()))
    op.add_column("runs", sa.Column("saw_ending", sa.Boolean()))
    op.add_column("snapshots", sa.Column("gap", sa.Double()))
    op.add_column("experiments", sa.Column("lease_end", sa.Double()))
    op.add_column("experiments", sa.Column("lease_reports", sa.BigInteger()))
    _give_worlds_a_kind()
    _record_how_runs_learned()


def _index_runs(name: str, condition: str, columns: list[str]) -> None:
    where = sa.text(condition)
    op.create_index(name, "runs", columns, sqlite_where=where, postgresql_where=where)


def _record_how_runs_learned() -> None:
    """What was implied has become a setting, which replaying or continuing a run must keep."""
    connection = op.get_bind()
    settings = sa.table("settings", sa.column("id"), sa.column("resolved"))
    for setting_id, text in connection.execute(sa.select(settings)).all():
        resolved, implied = json.loads(text), {}
        if resolved["algorithm"] == "double_q":
            implied["random_ties"] = False
        if {"linear", "exponential"} & {*resolved.values()} and "decay_episodes" not in resolved:
            implied["decay_steps"] = resolved["steps"]
        if implied:
            whole = json.dumps(resolved | implied, sort_keys=True)
            connection.execute(
                settings.update().where(settings.c.id == setting_id).values(resolved=whole)
            )


def _give_worlds_a_kind() -> None:
    connection = op.get_bind()
    worlds = sa.table("worlds", sa.column("id"), sa.column("description"))
    for world_id, text in connection.execute(sa.select(worlds)).all():
        description = json.loads(text)
        never_ends = not (description["has_goals"] or description["ending_count"])
        open_ended = never_ends and description["max_steps"] == 1000
        description |= {"horizon": 0, "limit_is_given": False, "open_ended": open_ended}
        is_log = any("estimated by counting" in note for note in description["notes"])
        if is_log:
            _mark_at_face_value(world_id)
        with_kind = json.dumps(description | {"kind": "log" if is_log else "model"}, sort_keys=True)
        connection.execute(
            worlds.update().where(worlds.c.id == world_id).values(description=with_kind)
        )


def _mark_at_face_value(world_id: str) -> None:
    """A log's runs keep their numbers, but are no longer called optimal, and rank after others."""
    connection = op.get_bind()
    columns = "id", "world_id", "status", "rank", "optimal", "at_face_value"
    runs = sa.table("runs", *map(sa.column, columns))
    scored = (runs.c.world_id == world_id) & (runs.c.status == "succeeded")
    for run_id, rank in connection.execute(sa.select(runs.c.id, runs.c.rank).where(scored)).all():
        change = {"rank": b"\1" + bytes(rank)[1:], "optimal": None, "at_face_value": True}
        connection.execute(runs.update().where(runs.c.id == run_id).values(change))
