"""Trains a small net, and shows its output after each step."""

import torch
from live_view import SIDE, LiveView, serve
from torch import nn

net = nn.Sequential(nn.Linear(2, 64), nn.LayerNorm(64), nn.ReLU(), nn.Linear(64, 4)).cuda()
optimizer = torch.optim.Adam(net.parameters())
points = torch.rand(SIDE * SIDE, 2, device="cuda")
target = torch.rand(SIDE * SIDE, 4, device="cuda")
view = LiveView()


def step() -> None:
    image = net(points)
    loss = (image - target).abs().mean()
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(net.parameters(), 1)
    optimizer.step()
    view.show(image.detach())


# The backward pass has a thread of its own.
serve({"": step}, cores=2)
