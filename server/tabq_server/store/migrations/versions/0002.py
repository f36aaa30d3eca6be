"""Version 0.2.0."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.rename_table("states", "checkpoints")
    op.alter_column("checkpoints", "learner", new_column_name="arrays")
    op.alter_column("origins", "learner", new_column_name="arrays")
    op.add_column("settings", sa.Column("chosen", sa.Text()))
