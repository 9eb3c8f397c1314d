"""Correct training loops with a live view."""

from collections.abc import Callable

import torch
from sharing import FLOATS, FRAMES, SIDE, Picture, Points, run
from torch import Tensor, nn
from torch.nn import functional

samples = torch.rand(FLOATS // 4, 8, device="cuda")


def perceptron() -> nn.Module:
    return nn.Sequential(nn.Linear(8, 32), nn.LayerNorm(32), nn.GELU(), nn.Dropout(), nn.Linear(32, 4)).cuda()


def tensor(points: Points) -> Tensor:
    return torch.as_tensor(points, device="cuda").view(-1, 4)


def show(points: Points, output: Tensor) -> None:
    """Writes the buffer through kernels that leave its address in tables on the stack."""
    values = output.detach().float().reshape(-1)[:FLOATS].view(-1, 4)
    with points.mapped():
        shared = tensor(points)
        torch.cat([values[:, :3], values[:, 3:]], 1, out=shared)
        shared[:, :2].div_(shared.abs().amax() + 1)
        torch._foreach_mul_([values.clone(), values.clone(), shared], 0.5)
    points.draw()


def train(optimizer: torch.optim.Optimizer, forward: Callable[[], Tensor]) -> None:
    points = Points()
    for _ in range(FRAMES):
        output = forward()
        show(points, output)
        optimizer.zero_grad()
        output.float().square().mean().backward()
        show(points, output)
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1)
        optimizer.step()
    points.close()


def ok_adam_foreach() -> None:
    net = perceptron()
    train(torch.optim.Adam(net.parameters(), foreach=True), lambda: net(samples))


def ok_adamw_fused() -> None:
    net = perceptron()
    train(torch.optim.AdamW(net.parameters(), fused=True), lambda: net(samples))


def ok_sgd_momentum() -> None:
    net = perceptron()
    train(torch.optim.SGD(net.parameters(), 0.1, 0.9, foreach=False), lambda: net(samples))


def ok_double_precision() -> None:
    net = perceptron().double()
    train(torch.optim.RMSprop(net.parameters()), lambda: net(samples.double()))


def ok_autocast() -> None:
    net, points, scaler = perceptron(), Points(), torch.GradScaler()
    optimizer = torch.optim.Adam(net.parameters())
    for _ in range(FRAMES):
        with torch.autocast("cuda", torch.float16):
            output = net(samples)
        scaler.scale(output.float().mean()).backward()
        show(points, output)
        scaler.step(optimizer)
        scaler.update()
    points.close()


def ok_convolution() -> None:
    layers = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(SIDE)
    net, images = nn.Sequential(*layers).cuda(), torch.rand(2, 3, SIDE, SIDE, device="cuda")
    train(torch.optim.Adam(net.parameters()), lambda: net(images))


def ok_attention() -> None:
    net = nn.TransformerEncoderLayer(64, 2, 64, batch_first=True).cuda().bfloat16()
    tokens = torch.rand(2, 64, 64, device="cuda").bfloat16()
    train(torch.optim.AdamW(net.parameters()), lambda: net(tokens))


def ok_embedding() -> None:
    net, words = nn.Embedding(100, 4).cuda(), torch.randint(100, (FLOATS // 4,), device="cuda")
    train(torch.optim.Adagrad(net.parameters()), lambda: functional.log_softmax(net(words), 1))


def ok_positional_encoding() -> None:
    net = perceptron()

    def forward() -> Tensor:
        waves = [wave(samples[:, :2] * scale) for scale in (1, 2) for wave in (torch.sin, torch.cos)]
        return torch.stack(net(torch.cat(waves, 1)).unbind(1), 1)

    train(torch.optim.Adam(net.parameters()), forward)


def ok_double_buffering() -> None:
    net, pair = perceptron(), [Points(), Points()]
    for frame in range(2 * FRAMES):
        show(pair[frame % 2], net(samples))
        torch.cat([samples, samples], 1).square().sum(1).mean()
        pair[1 - frame % 2].draw()
    for points in pair:
        points.close()


def ok_pinned_prefetch() -> None:
    net, points, loader = perceptron(), Points(), torch.cuda.Stream()
    batch = samples.cpu().pin_memory()
    for _ in range(FRAMES):
        with points.mapped():
            output = net(samples).detach()
            torch.cat([output[:, :2], output[:, 2:]], 1, out=tensor(points))
            with torch.cuda.stream(loader):
                loaded = batch.to("cuda", non_blocking=True)
                torch.cat([loaded[:, :2], loaded[:, 2:]], 1).std(0)
        points.draw()
        torch.cuda.current_stream().wait_stream(loader)
    points.close()


def ok_view_on_side_stream() -> None:
    net, points, side = perceptron(), Points(), torch.cuda.Stream()
    optimizer = torch.optim.Adam(net.parameters())
    for _ in range(FRAMES):
        output = net(samples)
        side.wait_stream(torch.cuda.current_stream())
        with points.mapped(side.cuda_stream):
            with torch.cuda.stream(side):
                torch._foreach_copy_([tensor(points)], [output.detach()])
            output.mean().backward()
            optimizer.step()
        points.draw()
        side.synchronize()
    points.close()


def ok_graphed_step() -> None:
    points, graph, state = Points(), torch.cuda.CUDAGraph(), samples.clone()
    show(points, state)
    with torch.cuda.graph(graph):
        output = torch.cat([state[:, :2], state[:, 2:4]], 1)
        torch._foreach_mul_([state], 0.5)
        state.sub_(state.mean(0))
    for _ in range(FRAMES):
        graph.replay()
        show(points, output)
    points.close()


def ok_texture() -> None:
    net, picture = perceptron(), Picture()
    optimizer = torch.optim.Adam(net.parameters())
    for _ in range(FRAMES):
        output = net(samples)
        output.mean().backward()
        optimizer.step()
        picture.upload(output.data_ptr())
    picture.close()


def ok_resized_window() -> None:
    net = perceptron()
    for _ in range(FRAMES):
        points = Points()
        show(points, net(samples))
        points.close()
        torch.cuda.empty_cache()
        torch.cat([torch.ones(1 << 20, device="cuda")] * 2).sum()


if __name__ == "__main__":
    run({name: case for name, case in globals().items() if name.startswith("ok_")})
