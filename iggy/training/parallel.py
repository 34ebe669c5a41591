"""Data-parallel training on one machine, through Lightning's DDP."""

import os
import sys
from pathlib import Path

import torch
from lightning.pytorch.strategies import DDPStrategy


class LocalDDP(DDPStrategy):
    """Spawns its processes for one fit, so folds and sweeps go on in the process that called it.

    They meet through a file and talk over loopback, so no port is open to other machines.
    """

    def __init__(self, meeting_file: Path) -> None:
        super().__init__(start_method="spawn", broadcast_buffers=False)
        meeting_file.unlink(missing_ok=True)  # A killed fit leaves one.
        meeting_file.parent.mkdir(parents=True, exist_ok=True)
        self.meeting_file = meeting_file.absolute()

    def setup_distributed(self) -> None:
        self.set_world_ranks()
        if sys.platform == "linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
            os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
        torch.distributed.init_process_group(
            self._get_process_group_backend(),
            store=torch.distributed.FileStore(str(self.meeting_file), self.world_size),
            rank=self.global_rank,
            world_size=self.world_size,
        )
        super().setup_distributed()
