"""Make up the customers in churn.csv and churn-july.jsonl. Run it in this folder."""

import numpy as np
import polars as pl

CONTRACTS = ["Month-to-month", "One year", "Two years"]


def customers(n_rows, seed, price_rise=0.0, monthly_share=0.5):
    random = np.random.default_rng(seed)
    others = (1 - monthly_share) / 2
    contract = random.choice(3, n_rows, p=[monthly_share, others, others])
    months = np.ceil(random.gamma(1.3 + contract, 14)).clip(1, 96).astype(int)
    internet = random.choice(3, n_rows, p=[0.45, 0.35, 0.2])
    charge = np.array([82, 55, 24])[internet] + random.normal(0, 7, n_rows) + price_rise
    calls = random.poisson(np.where(internet == 0, 1.3, 0.7))
    autopay = random.random(n_rows) < 0.45
    age = random.normal(46, 15, n_rows).clip(18, 90).astype(int)
    logits = np.array([-0.7, -2.2, -3.3])[contract] - 0.6 * np.log(months / 12) + 0.018 * (charge - 60)
    logits += 0.5 * (calls - 1) - 0.6 * autopay
    has_left = random.random(n_rows) < 1 / (1 + np.exp(-logits))
    return pl.DataFrame(
        {
            "customer": [f"C{number}" for number in random.choice(900_000, n_rows, replace=False) + 100_000],
            "region": random.choice(["North", "South", "West"], n_rows, p=[0.5, 0.35, 0.15]),
            "age": pl.Series(age).set(pl.Series(random.random(n_rows) < 0.04), None),
            "contract": np.array(CONTRACTS)[contract],
            "months": months,
            "internet": np.array(["Fibre", "DSL", "No"])[internet],
            "charge": charge.clip(10).round(2),
            "support_calls": calls,
            "autopay": np.where(autopay, "yes", "no"),
            "churn": np.where(has_left, "yes", "no"),
        }
    )


if __name__ == "__main__":
    june = customers(1900, seed=1)
    june.with_columns(charge=pl.Series([f"${each:.2f}" for each in june["charge"]])).write_csv("churn.csv")
    customers(500, seed=2, price_rise=12, monthly_share=0.7).write_ndjson("churn-july.jsonl")
