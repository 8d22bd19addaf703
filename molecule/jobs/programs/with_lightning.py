"""Lightning, with the numbers of nodes and devices that the launcher gives."""

import os

import lightning
import torch
from common import digest, rows, tell


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 2)

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


torch.manual_seed(int(os.environ["RANK"]))
model = Model()
before = digest(model.parameters())
trainer = lightning.Trainer(
    num_nodes=int(os.environ["GROUP_WORLD_SIZE"]),
    devices=int(os.environ["LOCAL_WORLD_SIZE"]),
    strategy="ddp",
    max_epochs=1,
    logger=False,
    enable_checkpointing=False,
)
trainer.fit(model, torch.utils.data.DataLoader(rows(), batch_size=8))
tell(model.parameters(), before)
