"""One operation on one member: fill a workspace, describe the work in a record, run, and read the results back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.losses import smoothed
from glassnet.engines.compiled import records
from glassnet.engines.compiled.run import run
from glassnet.engines.compiled.workspace import Workspace
from glassnet.engines.contract import Loss, Member

# The rows that go through the network at once. BLAS packs its operands for each call, and so wants more.
TILE_BLOCK, BLAS_BLOCK = 288, 1024


@dataclass(eq=False)
class Job:
    member: Member
    order: Array
    gemm: int  # the address of BLAS's product, or 0 to use the tile alone
    stop_flag: Array

    def forward(self) -> Array:
        parameters = self.member.parameters
        nets = np.empty((len(self.order), parameters.sizes[-1]), parameters.dtype)
        self._run(records.FORWARD, self._workspace(len(self.order)), len(self.order), nets_out=nets)
        return nets

    def loss_and_gradient(self) -> tuple[Loss, Parameters]:
        workspace = self._workspace(len(self.order))
        outcome = self._run(records.GRADIENT, workspace, len(self.order))
        gradient = self.member.parameters.map(np.empty_like)
        workspace.read(gradient, "gradient")
        return _mean_loss(outcome), gradient

    def train(self, rates: Array) -> Loss:
        member, batch_size = self.member, min(self.member.batch_size, len(self.order))
        workspace = self._workspace(batch_size)
        remembered = [(member.state.velocity, "velocity")]
        if member.rule.name == "adam":
            remembered.append((member.state.squares, "squares"))
        for tree, part in remembered:
            workspace.write(tree, part)
        outcome = self._run(records.TRAIN, workspace, batch_size, rates=np.ascontiguousarray(rates, np.float64))
        workspace.read(member.parameters)
        for tree, part in remembered:
            workspace.read(tree, part)
        member.state.steps = int(outcome["steps"])
        return _mean_loss(outcome)

    def _workspace(self, batch_size: int) -> Workspace:
        return Workspace(self.member, min(batch_size, BLAS_BLOCK if self.gemm else TILE_BLOCK))

    def _run(
        self,
        operation: int,
        workspace: Workspace,
        batch_size: int,
        rates: Array | None = None,
        nets_out: Array | None = None,
    ) -> Any:
        member, examples, objective, rule = self.member, self.member.examples, self.member.objective, self.member.rule
        sparse, has_classes = examples.rows.sparse, examples.targets.ndim == 1
        arrays = {  # compiled code holds only their addresses, so this keeps them alive
            "dense": examples.rows.dense,
            "sparse_starts": sparse.starts if sparse else None,
            "sparse_columns": sparse.columns if sparse else None,
            "sparse_values": sparse.values if sparse else None,
            "targets": None if has_classes else examples.targets,
            "classes": examples.targets if has_classes else None,
            "sample_weights": None if operation == records.FORWARD else examples.weights,
            "emphasis": examples.emphasis,
            "order": np.ascontiguousarray(self.order, np.int64),
            "rates": rates,
            "nets_out": nets_out,
            "stop_flag": self.stop_flag,
        }
        target_floor = smoothed(np.zeros(member.parameters.sizes[-1]), objective.label_smoothing, objective.loss)[0]
        fields = {
            **{name: 0 if array is None else array.ctypes.data for name, array in arrays.items()},
            **workspace.layout.offsets,
            "operation": operation,
            "gemm": self.gemm,
            "sparse_inputs": sparse.width if sparse else 0,
            "rows": len(self.order),
            "batch_size": batch_size,
            "block_size": workspace.block_size,
            "loss": records.LOSS_CODES[objective.loss],
            "averages": objective.reduction == "mean",
            "target_share": 1 - objective.label_smoothing,
            "target_floor": target_floor,
            "rule": records.RULE_CODES[rule.name],
            "momentum": rule.momentum,
            "beta1": rule.beta1,
            "beta2": rule.beta2,
            "epsilon": rule.epsilon,
            "epsilon_hat": rule.epsilon_hat,
            "seed": member.seed,
            "steps": member.state.steps,
            "rows_counted": 0,
            "loss_total": 0.0,
            "penalty_total": 0.0,
        }
        job = np.array([records.in_order(fields, records.JOB)], records.JOB)
        run(job, workspace.layout.layers, workspace.layout.segments, workspace.memory)
        return job[0]


def _mean_loss(outcome: Any) -> Loss:
    rows = max(int(outcome["rows_counted"]), 1)
    return Loss(float(outcome["loss_total"]) / rows, float(outcome["penalty_total"]) / rows)
