"""A roster or a job shop, modelled by hand for HiGHS or for CP-SAT. Prints the proved optimum."""

import json
import sys
from itertools import combinations, pairwise

import numpy as np


class Highs:
    """A linear form is a vector of coefficients."""

    def __init__(self, highs):
        self.highs, self.rows, self.x = highs, [], np.eye(len(highs))

    def between(self, low, form, high):
        self.rows.append((form, low, high))

    def least(self, form):
        import highspy

        solver, count = highspy.Highs(), len(form)
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("mip_rel_gap", 0.0)
        solver.addVars(count, np.zeros(count), self.highs)
        solver.changeColsCost(count, np.arange(count), form)
        solver.changeColsIntegrality(count, np.arange(count), np.ones(count))
        for row, low, high in self.rows:
            places = np.flatnonzero(row)
            solver.addRow(low, high, len(places), places, row[places])
        solver.run()
        return solver.getInfo().objective_function_value


class CpSat:
    def __init__(self, highs):
        from ortools.sat.python import cp_model

        self.model, self.solver = cp_model.CpModel(), cp_model.CpSolver()
        self.x = np.array([self.model.new_int_var(0, high, "") for high in highs], object)

    def between(self, low, form, high):
        self.model.add_linear_constraint(form, low, high)

    def least(self, form):
        self.model.minimize(form)
        self.solver.parameters.num_workers = 8  # With fewer, it leaves out the strategies that prove a roster.
        self.solver.solve(self.model)
        return self.solver.objective_value


def roster(kind, dislike):
    nurses, days = np.shape(dislike)
    solver = kind([1] * (nurses * days * 3))
    on = solver.x.reshape(nurses, days, 3, *solver.x.shape[1:])  # early, late, night
    works = on.sum(axis=2)
    for day, shift in np.ndindex(days, 3):
        solver.between((3, 3, 2)[shift], on[:, day, shift].sum(axis=0), nurses)
    for nurse in range(nurses):
        solver.between(18, works[nurse].sum(axis=0), 20)
        solver.between(0, on[nurse, :, 2].sum(axis=0), 5)
        for day in range(days):
            solver.between(0, works[nurse, day], 1)
        for day in range(days - 5):
            solver.between(0, works[nurse, day : day + 6].sum(axis=0), 5)
        for today, tomorrow in pairwise(on[nurse]):
            solver.between(0, today[2] + tomorrow[0] + tomorrow[1], 1)
    return solver.least(sum(dislike[nurse][day] * works[nurse, day] for nurse, day in np.ndindex(nurses, days)))


def shop(kind, job, machine, hours):
    count, most = len(job), sum(hours)
    pairs = [(a, b) for a, b in combinations(range(count), 2) if machine[a] == machine[b]]
    solver = kind([most] * (count + 1) + [1] * len(pairs) * (kind is Highs))
    begin, last = solver.x[:count], solver.x[count]
    for step in range(count):
        following = begin[step + 1] if job[step + 1 : step + 2] == [job[step]] else last
        solver.between(hours[step], following - begin[step], most)
    if kind is Highs:
        for (a, b), is_swapped in zip(pairs, solver.x[count + 1 :], strict=True):
            solver.between(hours[a], begin[b] - begin[a] + most * is_swapped, most - hours[b])
    else:
        spans = [solver.model.new_fixed_size_interval_var(*each, "") for each in zip(begin, hours, strict=True)]
        for each in set(machine):
            solver.model.add_no_overlap([span for span, own in zip(spans, machine, strict=True) if own == each])
    return solver.least(last)


name, problem, given = sys.argv[1:]
print(round({"roster": roster, "shop": shop}[problem]({"HiGHS": Highs, "CP-SAT": CpSat}[name], **json.loads(given))))
