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
    op.add_column("settings", sa.Column("chosen", sa.Text()))
    op.add_column("runs", sa.Column("ranking_reward", sa.Double()))
    op.add_column("runs", sa.Column("ranking_margin", sa.Double()))
    _give_worlds_a_kind()


def _give_worlds_a_kind() -> None:
    connection = op.get_bind()
    worlds = sa.table("worlds", sa.column("id"), sa.column("description"))
    for world_id, description in connection.execute(sa.select(worlds)).all():
        with_kind = json.dumps(json.loads(description) | {"kind": "model"}, sort_keys=True)
        connection.execute(
            worlds.update().where(worlds.c.id == world_id).values(description=with_kind)
        )
