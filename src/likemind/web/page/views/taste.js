// A plot of the two directions in which the community's tastes differ most.

import { get } from "../api.js";
import { fill, html, number, svg } from "../dom.js";
import { button, empty, heading, link, note, panel, row } from "../parts.js";
import { fromStars } from "../stars.js";
import { go } from "../state.js";

const MARGIN = 28;
const LETTER_WIDTH = 6.4;
const LINE_HEIGHT = 15;
const LONGEST_LABEL = 24;
const LIKED_STARS = 3.5;
const NEAREST = 6;
const KINDS = { liked: "You liked it", rated: "You rated it lower", other: "Not rated", you: "You" };

const kindOf = ({ stars }) => (stars === null ? "other" : stars >= LIKED_STARS ? "liked" : "rated");
const explore = ({ id, label }) => go("similar", { id, label });
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const around = ([x, y], reach) => ({ left: x - reach, right: x + reach, top: y - reach, bottom: y + reach });

function axis(values, length) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (value) =>
    high > low ? MARGIN + ((value - low) / (high - low)) * (length - 2 * MARGIN) : length / 2;
}

/** Beside, above or below its dot, wherever it covers nothing. Otherwise a title goes without. */
function label(point, [x, y], taken, width) {
  const letters = [...point.label.replace(/ \(\d{4}\).*/, "")];
  const text =
    letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : letters.join("");
  const length = text.length * LETTER_WIDTH;
  const corners = [
    [x + 9, y - 8],
    [x - 9 - length, y - 8],
    [x - length / 2, y - 22],
    [x - length / 2, y + 7],
  ];
  const box = corners
    .map(([left, top]) => ({ left, top, right: left + length, bottom: top + LINE_HEIGHT }))
    .find((each) => each.left > 0 && each.right < width && !taken.some((other) => overlap(each, other)));
  if (!box) return null;
  taken.push(box);
  const [anchor, at] =
    box.right < x ? ["end", box.right] : box.left > x ? ["start", box.left] : ["middle", x];
  return svg(`text.${kindOf(point)}`, { x: at, y: box.top + 12, "text-anchor": anchor }, text);
}

function plot({ points, you }, width) {
  const height = Math.max(440, Math.min(560, width * 0.6));
  const [across, down] = [
    axis(points.map((p) => p.x).concat(you?.[0] ?? []), width),
    axis(points.map((p) => p.y).concat(you?.[1] ?? []), height),
  ];
  const place = ({ x, y }) => [across(x), down(y)];
  const centre = you && place({ x: you[0], y: you[1] });
  const taken = points.map((point) => around(place(point), 4)).concat(centre ? around(centre, 17) : []);
  const byStars = [...points].sort((one, other) => (other.stars ?? 0) - (one.stars ?? 0));
  const dot = (point) => {
    const [cx, cy] = place(point);
    const rating = point.stars === null ? "" : `: you gave it ${number(fromStars(point.stars))}`;
    return svg(
      `circle.${kindOf(point)}`,
      { cx, cy, r: point.stars === null ? 4.5 : 6, onclick: () => explore(point) },
      svg("title", point.label + rating),
    );
  };
  return svg(
    "svg.plot",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Titles and you, placed by taste. The nearest are listed below.",
    },
    centre && svg("circle.halo", { cx: centre[0], cy: centre[1], r: 64 }),
    byStars.map((point) => label(point, place(point), taken, width)),
    byStars.reverse().map(dot),
    centre && [
      svg("circle.you", { cx: centre[0], cy: centre[1], r: 16 }),
      svg("text.you", { x: centre[0], y: centre[1] + 4, "text-anchor": "middle" }, "You"),
    ],
  );
}

export async function taste() {
  const title = heading(
    "Your taste",
    "Titles that the same people like lie close together. You are among those that you liked.",
  );
  const map = await get("taste-map").catch((error) =>
    error.status === 409 ? { points: [] } : Promise.reject(error),
  );
  if (!map.points.length) {
    return [
      title,
      empty(
        "There is no map yet",
        note("It appears once the community's model knows which titles go together."),
        link("community", "See what it is waiting for"),
      ),
    ];
  }
  const frame = html("div");
  let drawn;
  new ResizeObserver(
    ([
      {
        contentRect: { width },
      },
    ]) => {
      if (width && width !== drawn) requestAnimationFrame(() => fill(frame, plot(map, (drawn = width))));
    },
  ).observe(frame);
  const distance = ({ x, y }) => Math.hypot(x - map.you[0], y - map.you[1]);
  const nearest =
    map.you && [...map.points].sort((one, other) => distance(one) - distance(other)).slice(0, NEAREST);
  return [
    title,
    html(
      "figure.panel",
      frame,
      html(
        "figcaption.row",
        Object.entries(KINDS).map(([kind, text]) => html(`span.key.${kind}`, text)),
      ),
    ),
    nearest
      ? panel("Nearest to you", row(nearest.map((point) => button(point.label, () => explore(point)))))
      : html(
          "div.notice",
          html("p", "Rate a few titles that you like, and you appear on the map."),
          link("add", "Add ratings"),
        ),
  ];
}
