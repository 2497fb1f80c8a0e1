from __future__ import annotations

from typing import Callable, NamedTuple

import torch
from torch import Tensor, nn

OBS_DIM = 6
ACTIONS = 3
ENVS = 8
HORIZON = 4
GAMMA = 0.97


class Transition(NamedTuple):
    obs: Tensor
    action: Tensor
    reward: Tensor
    next_obs: Tensor
    done: Tensor

    def __len__(self) -> int:
        return self.obs.shape[0]

    @property
    def alive(self) -> Tensor:
        return 1.0 - self.done.float()

    def describe(self) -> str:
        return f"{len(self)} envs, mean reward {self.reward.mean():.3f}"


class DuelingNet(nn.Module):
    def __init__(self, hidden: int = 16) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(OBS_DIM, hidden), nn.LayerNorm(hidden), nn.ReLU())
        self.value = nn.Linear(hidden, 1)
        self.advantage = nn.Linear(hidden, ACTIONS)

    def forward(self, obs: Tensor) -> Tensor:
        hidden = self.trunk(obs)
        advantage = self.advantage(hidden)
        return self.value(hidden) + advantage - advantage.mean(-1, keepdim=True)


class PointMass:
    """A batch of points that are pushed towards the origin."""

    def __init__(self, friction: float = 0.9) -> None:
        self.friction = friction
        self.pushes = 0.3 * torch.randn(ACTIONS, OBS_DIM)

    def reset(self) -> Tensor:
        return torch.randn(ENVS, OBS_DIM)

    def step(self, obs: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        moved = self.friction * obs + self.pushes[action]
        distance = moved.norm(dim=-1)
        return moved, -distance, distance < 0.8


def epsilon_greedy(values: Tensor, epsilon: float) -> Tensor:
    explore = torch.rand(values.shape[0]) < epsilon
    return torch.where(explore, torch.randint(ACTIONS, explore.shape), values.argmax(-1))


class Agent:
    def __init__(self, env: PointMass) -> None:
        self.env = env
        self.online = DuelingNet()
        self.target = DuelingNet().requires_grad_(False)
        self.target.load_state_dict(self.online.state_dict())
        self.params = list(self.online.parameters())

    def act(self, obs: Tensor) -> Transition:
        with torch.no_grad():
            action = epsilon_greedy(self.online(obs), 0.2)
            next_obs, reward, done = self.env.step(obs, action)
        return Transition(obs, action, reward.clamp(min=-5.0), next_obs, done)

    def learn(self, batch: Transition, lr: float = 0.02) -> float:
        chosen = self.online(batch.obs).gather(1, batch.action[:, None]).squeeze(1)
        goal = batch.reward + GAMMA * batch.alive * self.target(batch.next_obs).amax(-1)
        loss = nn.functional.smooth_l1_loss(chosen, goal)
        grads = torch.autograd.grad(loss, self.params)
        with torch.no_grad():
            for param, slow, grad in zip(self.params, self.target.parameters(), grads):
                param -= lr * grad
                slow.lerp_(param, 0.05)
        return loss.item()


def train(agent: Agent, act: Callable[[Tensor], Transition]) -> None:
    obs = agent.env.reset()
    for step in range(HORIZON):
        batch = act(obs)
        print(step, batch.describe(), f"td {agent.learn(batch):.3f}")
        obs = torch.where(batch.done[:, None], agent.env.reset(), batch.next_obs)


if __name__ == "__main__":
    torch.manual_seed(3)
    agent = Agent(PointMass())
    print("eager")
    train(agent, agent.act)
    print("compiled")
    train(agent, torch.compile(agent.act, backend="aot_eager"))
