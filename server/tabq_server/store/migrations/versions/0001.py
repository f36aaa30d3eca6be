"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "worlds",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("labels", sa.LargeBinary(), nullable=False),
        sa.Column("acting", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_worlds_created", "worlds", ["created"])
    op.create_table(
        "experiments",
        sa.Column("id", ID, nullable=False),
        sa.Column("world_id", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("swept", sa.Text(), nullable=False),
        sa.Column("from_run", sa.BigInteger()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("owner", sa.BigInteger()),
        sa.Column("run_count", sa.Integer(), nullable=False),
        sa.Column("succeeded_count", sa.Integer(), nullable=False),
        sa.Column("failed_count", sa.Integer(), nullable=False),
        sa.Column("steps", sa.BigInteger(), nullable=False),
        sa.Column("live_steps", sa.BigInteger(), nullable=False),
        sa.Column("live_runs", sa.Double(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("ended", sa.Double()),
        sa.ForeignKeyConstraint(["world_id"], ["worlds.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("request_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_experiments_name", "experiments", ["name"])
    op.create_index("ix_experiments_status", "experiments", ["status"])
    op.create_index("ix_experiments_world_id", "experiments", ["world_id"])
    op.create_table(
        "world_arrays",
        sa.Column("world_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["world_id"], ["worlds.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("world_id", "name"),
    )
    op.create_table(
        "world_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("world_id", sa.Text(), nullable=False),
        sa.Column("named", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["world_id"], ["worlds.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_index("ix_world_names_world_id", "world_names", ["world_id"])
    op.create_table(
        "labels",
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment_id", "key"),
    )
    op.create_table(
        "origins",
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("algorithm", sa.Text()),
        sa.Column("seed", sa.BigInteger()),
        sa.Column("q", sa.LargeBinary(), nullable=False),
        sa.Column("curve", sa.LargeBinary(), nullable=False),
        sa.Column("learner", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment_id"),
    )
    op.create_table(
        "settings",
        sa.Column("id", ID, nullable=False),
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("resolved", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_settings_experiment_id", "settings", ["experiment_id"])
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("world_id", sa.Text(), nullable=False),
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("setting_id", ID, nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("rank", sa.LargeBinary(), nullable=False),
        sa.Column("version", sa.Text()),
        sa.Column("episodes", sa.BigInteger()),
        sa.Column("steps", sa.BigInteger()),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("training_reward", sa.Double()),
        sa.Column("saw_reward", sa.Boolean()),
        sa.Column("total_reward", sa.Double()),
        sa.Column("success_rate", sa.Double()),
        sa.Column("mean_steps", sa.Double()),
        sa.Column("value", sa.Double()),
        sa.Column("gap", sa.Double()),
        sa.Column("optimal", sa.Boolean()),
        sa.Column("loops", sa.Boolean()),
        sa.Column("margin", sa.Double()),
        sa.Column("mistake_count", sa.Integer()),
        sa.Column("hides_goal", sa.Boolean()),
        sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["setting_id"], ["settings.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["world_id"], ["worlds.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_experiment", "runs", ["experiment_id", "rank", "id"])
    op.create_index("runs_by_setting", "runs", ["setting_id", "id"])
    op.create_index("runs_by_world", "runs", ["world_id", "rank", "id"])
    op.create_table(
        "snapshots",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("steps", sa.BigInteger(), nullable=False),
        sa.Column("episode", sa.BigInteger(), nullable=False),
        sa.Column("total_reward", sa.Double()),
        sa.Column("q", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "steps"),
    )
    op.create_table(
        "states",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("steps", sa.BigInteger(), nullable=False),
        sa.Column("episodes", sa.BigInteger(), nullable=False),
        sa.Column("curve", sa.LargeBinary(), nullable=False),
        sa.Column("learner", sa.LargeBinary(), nullable=False),
        sa.Column("q", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id"),
    )
