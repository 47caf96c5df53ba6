"""The baselines: the study's set-up as one would write it from the PyTorch and Lightning tutorials."""

import logging
import multiprocessing
import warnings

import numpy as np
import pytorch_lightning as pl
import timm
import torch
import torchvision
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset

from data_prep.plumbing.parallel import cores

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Jpegs(Dataset):
    def __init__(self, source, samples):
        folders = [source / row.split / row.id.replace("_", "/", 1) for row in samples.itertuples()]
        self.files = [sorted(folder.glob("*__94.*"))[:4] for folder in folders]
        self.labels = torch.tensor((samples.peak_flux >= 1e-6).to_numpy(), dtype=torch.float32)

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        planes = np.zeros((4, 256, 256), np.float32)
        for step, file in enumerate(self.files[index]):
            planes[step] = np.asarray(Image.open(file)) / 255
        return torch.from_numpy(planes), self.labels[index]


def loader(source, samples):
    workers = {"num_workers": min(cores(), 8), "multiprocessing_context": multiprocessing.get_context("fork")}
    batches = DataLoader(
        Jpegs(source, samples), 16, pin_memory=DEVICE.type == "cuda", persistent_workers=True, **workers
    )
    iter(batches)  # start the workers now: over a full epoch that cost would vanish
    return batches


def preloaded(source, samples):
    """So that a baseline's epoch loads nothing."""
    return [(images.to(DEVICE), labels.to(DEVICE)) for images, labels in DataLoader(Jpegs(source, samples), 16)]


def network(name):
    if name != "googlenet":
        return timm.create_model(name, in_chans=4, num_classes=1).to(DEVICE)
    net = torchvision.models.googlenet(num_classes=1, aux_logits=False, init_weights=True)
    net.conv1.conv = nn.Conv2d(4, 64, 7, 2, 3, bias=False)
    return net.to(DEVICE)


def loss(net, images, labels):
    return nn.functional.binary_cross_entropy_with_logits(net(images)[:, 0], labels, pos_weight=labels.new_full([], 10))


def adam(net):
    return torch.optim.Adam(net.parameters(), lr=1e-6, weight_decay=0.01)


@torch.no_grad()
def forward(net, batches):
    net.eval()
    return torch.cat([net(images.to(DEVICE, non_blocking=True)) for images, _ in batches]).cpu()


def plain_epoch(net, training, validation):
    optimizer = adam(net.train())
    for images, labels in training:
        optimizer.zero_grad()
        loss(net, images, labels).backward()
        optimizer.step()
    forward(net, validation)


class Stock(pl.LightningModule):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def training_step(self, batch, index):
        return loss(self.net, *batch)

    def validation_step(self, batch, index):
        self.log("loss", loss(self.net, *batch))

    def configure_optimizers(self):
        return adam(self.net)


def stock_epoch(net, training, validation):
    logging.disable(logging.WARNING)
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    with warnings.catch_warnings(action="ignore"):
        trainer = pl.Trainer(devices=1, precision="bf16-mixed", max_epochs=1, num_sanity_val_steps=0, **quiet)
        trainer.fit(Stock(net), *(DataLoader(batches, None) for batches in (training, validation)))
