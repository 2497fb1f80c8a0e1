"""Assign nurses to shifts by entropic optimal transport over learned preferences."""

import torch
import torch.nn.functional as F
from torch import nn

OPTIONS = {
    "nurses": 10,
    "shifts": 6,
    "skills": 5,
    "width": 16,
    "blur": 0.2,
    "sweeps": 30,
    "weeks": 3,
}


def make_week(options):
    nurses, shifts, skills = options["nurses"], options["shifts"], options["skills"]
    demand = torch.randint(1, 4, (shifts,)).float()
    hours = 20 + 20 * torch.rand(nurses)
    return {
        "has": (torch.rand(nurses, skills) < 0.6).float(),
        "needs": (torch.rand(shifts, skills) < 0.3).float(),
        "away": torch.rand(nurses, shifts) < 0.1,
        "supply": hours / hours.sum(),
        "demand": demand / demand.sum(),
    }


class Preferences(nn.Module):
    def __init__(self, skills, width):
        super().__init__()
        self.nurse = nn.Sequential(nn.Linear(skills, width), nn.Tanh(), nn.Linear(width, width))
        self.shift = nn.Linear(skills, width)

    def forward(self, has, needs):
        nurses = F.normalize(self.nurse(has), dim=-1)
        shifts = F.normalize(self.shift(needs), dim=-1)
        return nurses @ shifts.t()


def sinkhorn(scores, supply, demand, sweeps):
    log_supply, log_demand = supply.log(), demand.log()

    def unfinished(sweep, rows, columns):
        return sweep < sweeps

    def rebalance(sweep, rows, columns):
        rows = log_supply - torch.logsumexp(scores + columns, dim=1)
        columns = log_demand - torch.logsumexp(scores + rows[:, None], dim=0)
        return sweep + 1, rows, columns

    start = (0, torch.zeros_like(supply), torch.zeros_like(demand))
    _, rows, columns = torch.while_loop(unfinished, rebalance, start)
    return torch.exp(scores + rows[:, None] + columns)


class Planner(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.preferences = Preferences(options["skills"], options["width"])

    def cost(self, week):
        lacking = (1 - week["has"]) @ week["needs"].t()
        cost = 0.5 * lacking - self.preferences(week["has"], week["needs"])
        return torch.where(week["away"], cost + 3, cost)

    def forward(self, week):
        options = self.options
        cost = self.cost(week)
        plan = sinkhorn(-cost / options["blur"], week["supply"], week["demand"], options["sweeps"])
        return plan, (plan * cost).sum()


def describe(plan, week):
    share = plan / plan.sum(1, keepdim=True)
    spread = torch.special.entr(share).sum(1).exp().mean()
    uncovered = (week["demand"] - plan.sum(0)).clamp(min=0).sum()
    clashes = plan[week["away"]].sum()
    return f"{spread:.1f} shifts a nurse, {uncovered:.1%} uncovered, {clashes:.1%} on days off"


def main():
    torch.manual_seed(8)
    planner = torch.compile(Planner(OPTIONS).eval(), fullgraph=True)
    with torch.no_grad():
        for number in range(OPTIONS["weeks"]):
            week = make_week(OPTIONS)
            plan, cost = planner(week)
            print(f"week {number}: cost {cost:.3f}, {describe(plan, week)}")
            print("  main shifts:", plan.argmax(1).tolist())


if __name__ == "__main__":
    main()
