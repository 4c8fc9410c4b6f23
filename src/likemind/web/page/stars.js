// The control for rating, on the community's scale. The node reports ratings in stars out of 5.

import { html, number } from "./dom.js";
import { busy } from "./parts.js";
import { node } from "./state.js";

const MOST_STEPS = 11;
const MOVES = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

export function fromStars(stars) {
  const zero = Math.min(node.scale.low, 0);
  return (stars * (node.scale.high - zero)) / 5 + zero;
}

function steps({ low, high }) {
  const span = high - low;
  const even = [1, 0.5].find((step) => Number.isInteger(span / step) && span / step < MOST_STEPS);
  const length = even ? span / even + 1 : MOST_STEPS;
  const tidy = span >= MOST_STEPS ? Math.round : Number;
  return Array.from({ length }, (_, place) => tidy(low + (span * place) / (length - 1))).map((value) =>
    Math.max(low, Math.min(high, value)),
  );
}

/** One stop for the Tab key. Arrows move, and Enter rates. */
export function starControl(label, stars, rate) {
  const values = steps(node.scale);
  const shape = node.scale.low > 0 && { 5: "whole", 10: "halves" }[values.length];
  const buttons = values.map((value) =>
    html(
      "button",
      {
        type: "button",
        "aria-label": `${number(value)} of ${number(node.scale.high)}`,
        onclick: () => busy(group, () => rate(value).then(() => show(value))),
      },
      !shape && number(value),
    ),
  );
  const onkeydown = (event) => {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    buttons[buttons.indexOf(event.target) + MOVES[event.key]]?.focus();
  };
  const group = html(
    shape ? `div.stars.${shape}` : "div.steps",
    { role: "group", "aria-label": `Rate ${label}`, onkeydown },
    buttons,
  );

  function show(rating) {
    const distances = values.map((value) => Math.abs(value - rating));
    const chosen = rating === null ? -1 : distances.indexOf(Math.min(...distances));
    buttons.forEach((button, place) => {
      button.ariaPressed = String(place === chosen);
      button.tabIndex = place === Math.max(chosen, 0) ? 0 : -1;
    });
  }
  show(stars === null ? null : fromStars(stars));
  return group;
}
