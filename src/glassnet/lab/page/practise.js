// The Practise page. It keeps what has been typed; Python makes the exercises and marks them.

import { button, element, say, setText } from "./dom.js";
import { choices, explanation, fromPython, numberBox } from "./marks.js";
import { call } from "./python.js";

const QUESTION_LABEL = /^\d+[a-z]?$/;

export async function start(section, params, setLink) {
  const page = new PractisePage(await call("practise_topics"), params, setLink);
  section.append(...page.parts);
  await page.open();
}

function newSeed() {
  return Math.floor(Math.random() * 100000);
}

class PractisePage {
  constructor(allTopics, params, setLink) {
    this.setLink = setLink;
    this.latestCall = 0;
    this.forgetAnswers();
    this.readLink(params, allTopics);
    this.title = element("h2");
    this.statement = element("div", { class: "statement" });
    this.instructions = element("p", { class: "instructions" });
    this.questions = element("ol", { class: "questions" });
    this.onward = button("Next exercise", () => this.show(this.shown + 1), { class: "primary" });
    this.spoken = element("p", { class: "spoken", role: "status" });
    const problem = element("div", { class: "card problem" }, this.title, this.statement);
    const answers = element("div", { class: "card answers" }, this.instructions, this.questions, this.onward);
    this.panes = element("div", { class: "panes" }, problem, answers);
    this.parts = [this.toolbar(allTopics), this.panes, this.spoken];
  }

  readLink(params, allTopics) {
    const named = (params.get("topics") ?? "").split(",").filter(Boolean);
    this.topics = named.filter((name) => allTopics.some((topic) => topic.name === name));
    if (this.topics.length < named.length) say("The link names a topic that the lab does not have, so it is left out.");
    const seed = params.get("seed");
    const isSeed = /^-?\d{1,15}$/.test(seed);
    if (seed !== null && !isSeed) say("The link's seed is not a whole number, so these are new numbers.");
    this.seed = isSeed ? Number(seed) : newSeed();
    const mode = params.get("mode") ?? "practice";
    if (!["practice", "exam", "marked"].includes(mode)) say("The link names no mode that the lab has, so this is practice.");
    this.isHandedIn = mode === "marked";
    this.isExam = mode === "exam" || this.isHandedIn;
    const exercise = params.get("exercise") ?? "1";
    this.shown = /^\d{1,3}$/.test(exercise) ? Number(exercise) : 0;
    if (!isSeed) return; // the answers were to other numbers
    for (const label of params.keys()) {
      if (QUESTION_LABEL.test(label)) this.tries[label] = params.getAll(label).slice(0, this.isExam ? 1 : 2);
    }
  }

  async open() {
    const wanted = this.shown;
    let view = await this.refresh();
    if (!view && this.isHandedIn) { // with an answer that cannot be read
      this.isHandedIn = false;
      view = await this.refresh();
    }
    if (view && view.shown !== wanted) say(`The link names no exercise of these, so this is number ${view.shown}.`);
  }

  writeLink() {
    const params = new URLSearchParams({ seed: this.seed });
    if (this.topics.length) params.set("topics", this.topics.join(","));
    if (this.isExam) params.set("mode", this.isHandedIn ? "marked" : "exam");
    if (this.shown > 1) params.set("exercise", this.shown);
    for (const [label, tries] of Object.entries(this.tries)) {
      for (const typed of tries) params.append(label, typed);
    }
    this.setLink(params);
  }

  forgetAnswers() {
    this.tries = {}; // what was typed for each question, by its label
    this.hinted = new Set();
    this.isHandedIn = false;
  }

  /** Change which exercises there are, or how they are marked, and begin again. */
  restart(changes) {
    Object.assign(this, changes);
    this.forgetAnswers();
    this.refresh();
  }

  toolbar(allTopics) {
    const mode = choices({ practice: "Practice", exam: "Exam" }, this.isExam ? "exam" : "practice", (value) => {
      this.restart({ isExam: value === "exam", seed: this.hasSeenAnswers() ? newSeed() : this.seed });
    });
    mode.ariaLabel = "Practice or exam";
    Object.assign(mode.dataset, { hideable: "mode", label: "Practice or exam" });
    const renew = button("New numbers", () => this.restart({ seed: newSeed() }));
    Object.assign(renew.dataset, { hideable: "numbers", label: "New numbers" });

    this.chooser = choices({}, "", (value) => this.show(Number(value), false));
    this.chooser.ariaLabel = "Exercise";
    this.back = button("←", () => this.show(this.shown - 1, false), { "aria-label": "Previous exercise" });
    this.forth = button("→", () => this.show(this.shown + 1, false), { "aria-label": "Following exercise" });
    this.score = element("strong", { class: "score" });
    this.handIn = button("Hand in", () => this.finishExam(), { class: "primary" });
    const steps = element("div", { class: "row steps" }, this.back, this.chooser, this.forth);
    return element("div", { class: "toolbar" }, this.topicMenu(allTopics), mode, renew, steps, this.score, this.handIn);
  }

  hasSeenAnswers() {
    return this.isExam ? this.isHandedIn : Object.values(this.tries).flat().length > 0;
  }

  topicMenu(allTopics) {
    const boxes = allTopics.map(({ name }) => element("input", { type: "checkbox", value: name, checked: this.topics.includes(name) }));
    const choose = () => this.restart({ topics: boxes.filter((box) => box.checked).map((box) => box.value), shown: 1 });
    const labels = allTopics.map(({ title }, index) => element("label", {}, boxes[index], title));
    const list = element("fieldset", { class: "card", onchange: choose }, element("legend", {}, "Tick some, or none for all"), ...labels);
    this.topicCount = element("summary");
    const menu = element("details", { class: "topics", "data-hideable": "topics", "data-label": "Topics" }, this.topicCount, list);
    menu.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      menu.open = false;
      this.topicCount.focus();
    });
    for (const type of ["pointerdown", "focusin"]) {
      document.addEventListener(type, (event) => {
        if (!menu.contains(event.target)) menu.open = false;
      });
    }
    return menu;
  }

  /** Return Python's view of the page, or null if that failed or a later call has overtaken it. */
  async ask(isHandedIn = this.isHandedIn) {
    const thisCall = ++this.latestCall;
    const { topics, seed, shown, tries } = this;
    try {
      const view = await call("practise", { topics, seed, shown, tries, is_exam: this.isExam, is_handed_in: isHandedIn });
      return thisCall === this.latestCall ? view : null;
    } catch (error) {
      say(error.message);
      return null;
    }
  }

  async refresh() {
    this.panes.inert = true; // or, if the call fails, answers to the old exercise would be marked against the new one
    const view = await this.ask();
    if (view) this.draw(view);
    return view;
  }

  async show(number, movesFocus = true) {
    this.shown = number;
    await this.refresh();
    if (!movesFocus) return;
    scrollTo(0, 0);
    this.questions.querySelector("input")?.focus({ preventScroll: true });
  }

  async finishExam() {
    const view = await this.ask(true);
    if (!view) return;
    this.isHandedIn = true;
    this.draw(view);
    setText(this.spoken, this.score.textContent);
    this.chooser.focus();
  }

  draw(view) {
    this.panes.inert = false;
    this.shown = view.shown;
    this.writeLink();
    this.drawToolbar(view);
    setText(this.title, `${view.shown}. ${view.exercises[view.shown - 1].title}`);
    this.statement.innerHTML = view.statement;
    const rule = this.isExam ? "Nothing is marked until you hand in." : "A second try earns half a mark.";
    setText(this.instructions, `${view.instructions} ${rule}`);

    // Practice takes the questions in turn, since each may carry forward the one before.
    const current = view.questions.find((question) => !question.mark || question.mark.can_try_again);
    this.questions.replaceChildren(...view.questions.map((question) => this.question(question, question === current)));
    const isLast = view.shown === view.exercises.length;
    this.onward.hidden = isLast || (!this.isExam && current !== undefined);
  }

  drawToolbar(view) {
    setText(this.topicCount, `Topics: ${this.topics.length || "all"}`);
    this.chooser.length = view.exercises.length;
    view.exercises.forEach(({ title, progress }, index) => {
      const option = this.chooser.options[index];
      option.value = index + 1;
      setText(option, progress ? `${index + 1}. ${title} (${progress})` : `${index + 1}. ${title}`);
    });
    this.chooser.value = view.shown;
    this.back.disabled = view.shown === 1;
    this.forth.disabled = view.shown === view.exercises.length;
    setText(this.score, view.score && `Score: ${view.score}`);
    this.handIn.hidden = !this.isExam || this.isHandedIn;
  }

  question(question, isCurrent) {
    const prompt = fromPython("span", "", question.prompt);
    prompt.id = `prompt-${question.label}`;
    const item = element("li", { "data-question": question.label });
    item.append(element("p", { class: "prompt" }, element("b", {}, question.label), prompt));
    if (question.mark) {
      const typed = this.tries[question.label]?.at(-1);
      if (typed && question.mark.outcome !== "wrong") prompt.append(element("span", { class: "typed" }, typed));
      item.append(explanation(question.mark));
    }
    if (this.isExam && !this.isHandedIn) {
      item.append(this.examForm(question));
    } else if (isCurrent) {
      item.className = "current";
      item.append(this.practiceForm(question));
    } else if (!question.mark) {
      item.className = "waiting";
    }
    return item;
  }

  answerBox(question) {
    const placeholder = question.is_yes_or_no ? "yes or no" : null;
    return numberBox({ "aria-labelledby": `prompt-${question.label}`, placeholder });
  }

  practiceForm(question) {
    const box = this.answerBox(question);
    const fault = element("p", { class: "fault", role: "alert" });
    const hint = fromPython("div", "hint", question.hint);
    hint.hidden = !this.hinted.has(question.label);
    const showHint = () => {
      this.hinted.add(question.label);
      hint.hidden = false;
      setText(this.spoken, hint.textContent);
      box.focus();
      hint.scrollIntoView({ block: "nearest" });
    };
    const onsubmit = (event) => {
      event.preventDefault();
      if (box.value.trim()) this.submit(question.label, box.value, fault);
    };
    const check = element("button", { class: "primary" }, "Check");
    const skip = button("Skip", () => this.submit(question.label, "", fault));
    const row = element("div", { class: "row" }, box, check, button("Hint", showHint), skip);
    return element("form", { onsubmit }, row, fault, hint);
  }

  async submit(label, typed, fault) {
    if (this.isMarking) return; // or pressing Enter twice would use up the second try
    this.isMarking = true;
    const earlier = this.tries[label] ?? [];
    this.tries[label] = [...earlier, typed];
    const view = await this.ask();
    this.isMarking = false;
    const question = view?.questions.find((each) => each.label === label);
    if (!question || question.fault) {
      if (label in this.tries) this.tries[label] = earlier;
      setText(fault, question?.fault ?? "");
      return;
    }
    this.draw(view);
    setText(this.spoken, this.questions.querySelector(`[data-question="${label}"] .verdict p`).textContent);
    const next = this.questions.querySelector("input") ?? (this.onward.hidden ? this.chooser : this.onward);
    next.focus({ preventScroll: next === this.chooser });
  }

  examForm(question) {
    const box = this.answerBox(question);
    box.value = this.tries[question.label]?.[0] ?? "";
    const fault = element("p", { class: "fault", role: "alert" }, question.fault);
    box.addEventListener("input", () => {
      this.tries[question.label] = [box.value];
    });
    box.addEventListener("change", async () => {
      const view = await this.ask();
      this.writeLink();
      if (!view) return;
      this.drawToolbar(view);
      setText(fault, view.questions.find((each) => each.label === question.label)?.fault ?? "");
    });
    const onsubmit = (event) => {
      event.preventDefault();
      const next = box.closest("li").nextElementSibling?.querySelector("input");
      (next ?? (this.onward.hidden ? this.handIn : this.onward)).focus();
    };
    return element("form", { onsubmit }, box, fault);
  }
}
