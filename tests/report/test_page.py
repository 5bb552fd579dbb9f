"""The page in a real browser, and its plots on a user's axes."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, roc_auc_score

from glassnet import GlassnetError, MLPClassifier, Perceptron, TabularClassifier, TabularRegressor

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"n_members": 2, "epochs": 8, "random_state": 0}
OF_TWO_CLASSES = "confusion precision_recall gains roc calibration"
ODD = [
    "<img src=x onerror=alert(1)>",
    "$a^2$ & \\$",
    "_体重（キログラム）の測定値と備考欄",
    "درجة الحرارة",
    "very long name " * 12,
    "a\u202eb\0",
]


def table(columns, rows=520):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")


def two_classes():
    X = table(2)
    return TabularClassifier(**QUICK), X, np.where(X["x0"] * X["x1"] > 0, "yes", "no")


def class_weighted():
    X = table(3)
    return TabularClassifier(class_weight="balanced", **QUICK), X, np.where(X["x0"] > 1.5, ODD[4], ODD[0])


def letters():
    X = table(4)
    return (
        TabularClassifier(**QUICK),
        X,
        pd.qcut(X["x0"] + X["x1"] / 9, 26, list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")).astype(str),
    )


def odd_names():
    X = table(6).set_axis(ODD, axis=1)
    y = pd.Series(np.array(ODD)[X.to_numpy().argmax(axis=1)], name=ODD[0])
    return TabularClassifier(**QUICK), X.assign(**{ODD[1]: y.where(X[ODD[1]] > 0, ODD[4])}), y


def wide():
    X = table(500)
    return TabularRegressor(**QUICK), X, 1e6 * (X["x499"] + X["x3"] ** 2)


def several():
    X = table(2).assign(day=pd.date_range("2024-01-01", periods=520))
    return TabularRegressor(**QUICK), X, pd.DataFrame({"a": X["x0"] + X.index / 99, "b": X["x1"] * 1e-9})


def perceptron():
    return Perceptron(), *two_classes()[1:]


FAULTS = """() => {
    const faults = [], boxes = element => element.getBoundingClientRect();
    if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
    for (const svg of document.querySelectorAll("svg")) {
        const frame = boxes(svg), texts = [...svg.querySelectorAll("text")];
        texts.forEach((text, index) => {
            const box = boxes(text);
            const size = parseFloat(getComputedStyle(text).fontSize) * frame.width / svg.viewBox.baseVal.width;
            if (size < 7) faults.push("tiny: " + text.textContent);
            if (box.left < frame.left - 2 || box.right > frame.right + 2) faults.push("cut: " + text.textContent);
            for (const other of texts.slice(0, index).map(boxes))
                if (Math.min(box.right, other.right) - Math.max(box.left, other.left) > 3
                    && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 5)
                    faults.push("covered: " + text.textContent);
        });
    }
    return faults;
}"""


@pytest.mark.parametrize(
    ("case", "plots"),
    [
        (two_classes, f"{OF_TWO_CLASSES} importance regions effect training validation gradients"),
        (class_weighted, f"{OF_TWO_CLASSES} importance effect training validation gradients"),
        (letters, "confusion roc calibration importance effect training validation gradients"),
        (odd_names, "confusion roc calibration importance effect training validation gradients"),
        (wide, "predicted residuals importance effect training validation gradients"),
        (several, "predicted residuals importance effect training validation gradients"),
        (perceptron, "confusion importance regions effect training"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_it_reads_on_a_desk_a_phone_and_paper(browser, tmp_path, case, plots):
    estimator, X, y = case()
    estimator.fit(X[::2], y[::2]).report(X[1::2], y[1::2], path := tmp_path / "report.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert {
        name.split()[0] for name in page.eval_on_selector_all("figure", "all => all.map(each => each.className)")
    } == set(plots.split())
    assert page.locator("script, img, image, iframe, a").count() == 0
    assert page.locator(".columns tr").count() == 1 + X.shape[1]
    for media, width in [("screen", 1280), ("screen", 360), ("print", 690)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == []
    if case is odd_names:
        assert page.inner_text("h1").startswith(f"It predicts “{ODD[0]}” with")
        assert {ODD[1], ODD[3], "a\\u202eb\\x00"} <= set(page.locator(".importance text").all_text_contents())
        assert ODD[2] in page.inner_text(".columns")
    page.close()


def test_it_holds_no_rows():
    def page(rows):
        X = table(2, rows).assign(name=[f"secret {n}" for n in range(rows)])
        X = X.assign(town=X["name"].where(X.index < 20, np.where(X.index % 2, "north", "south")), x0=X["x0"] + 12345)
        y = X["x0"] + X["x1"] + X.index % 2
        is_test = X.index % 4 < 2
        return TabularRegressor(**QUICK).fit(X[~is_test], y[~is_test]).report(X[is_test], y[is_test]).html(), X

    (small, X), (large, _) = page(2000), page(20_000)
    assert ("north" in small, "secret" in small) == (True, False)
    assert not any(f"{value:.3f}" in small for value in X["x0"])
    assert len(large) < 1.2 * len(small)


def test_plots_go_on_any_axes():
    _, X, y = two_classes()
    model = MLPClassifier(early_stopping=True, random_state=0).fit(X + 0.01, y)
    report = model.report(X, y)
    axes = dict(zip(report.plots(), Figure().subplots(11).flat, strict=True))
    assert all(report.plot(name, ax) is ax and ax.has_data() for name, ax in axes.items())
    assert [int(each.get_text()) for each in axes["confusion"].texts] == [
        each for each in confusion_matrix(y, model.predict(X)).flat if each
    ]
    x, found = axes["roc"].lines[1].get_data()
    assert np.trapezoid(found, x) == pytest.approx(roc_auc_score(y, model.predict_proba(X)[:, 1]), abs=0.005)
    assert axes["validation"].lines[1].get_xdata().tolist() == [model.best_epoch_]
    assert report.plot("effect", Figure().subplots(), column="x1").get_xlabel() == "x1"
    assert report.verdict.startswith(f"It predicts “y” with {model.score(X, y):.1%} accuracy.")
    with pytest.raises(GlassnetError, match="unknown plot for this model 'residuals'"):
        report.plot("residuals")
