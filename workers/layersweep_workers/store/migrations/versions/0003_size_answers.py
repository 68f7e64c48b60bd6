"""The size answer of each sweep, the training loss of each fit, and the views that show them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in "scope", "size_low", "size_high":
        op.add_column("sweeps", sa.Column(name, sa.Text))
    for name in "simplest_estimate", "simplest_estimate_low", "simplest_estimate_high":
        op.add_column("sweeps", sa.Column(name, sa.Double))
    op.add_column("trials", sa.Column("enough", sa.Boolean))
    op.add_column("fits", sa.Column("training_loss", sa.Double))
    op.execute("""
        CREATE VIEW answers AS
        SELECT s.id AS sweep_id, s.name AS sweep_name, s.metric, s.scope,
               b.architecture AS best, s.estimate, s.estimate_low, s.estimate_high,
               t.architecture AS simplest, t.parameters AS simplest_parameters,
               s.size_low, s.size_high,
               s.simplest_estimate, s.simplest_estimate_low, s.simplest_estimate_high
        FROM sweeps s
        JOIN trials b ON b.sweep_id = s.id AND b.number = s.best_trial
        JOIN trials t ON t.sweep_id = s.id AND t.number = s.simplest_trial
        WHERE s.state = 'done'
    """)
    op.execute("""
        CREATE VIEW size_map AS
        SELECT t.sweep_id, t.number AS trial, t.architecture, t.layers, t.width, t.parameters,
               s.metric, t.score, t.loss,
               (SELECT avg(f.training_loss) FROM fits f
                WHERE f.sweep_id = t.sweep_id AND f.trial = t.number AND f.sample = 0
               ) AS training_loss,
               t.enough AS is_enough, t.number = s.simplest_trial AS is_simplest
        FROM trials t JOIN sweeps s ON s.id = t.sweep_id
        WHERE t.enough IS NOT NULL AND s.state = 'done'
    """)
