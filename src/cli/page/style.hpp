#pragma once

#include <string_view>

namespace supo::cli::page {

inline constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --page: #f3f4f6; --card: #fff; --ink: #1c2128; --faint: #59636e;
  --rule: #dde1e6; --accent: #0b62c4; --model: #b8480a; --good: #17692f; --good-back: #e2f6e7;
  --bad: #b0202b; --bad-back: #fdebea; --weak: #744d00; --weak-back: #fff2c2;
  --mono: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace }
@media (prefers-color-scheme: dark) {
  :root { --page: #0e1116; --card: #171c23; --ink: #e3e8ee; --faint: #9aa4b0; --rule: #2f3741;
    --accent: #62abff; --model: #ffa157; --good: #6fdb8b; --good-back: #15301f; --bad: #ff938c;
    --bad-back: #3a1c1f; --weak: #f2cd63; --weak-back: #3a2f10 } }
* { box-sizing: border-box }
body { max-width: 1180px; margin: 0 auto; padding: 20px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 22px }
h2 { margin: 0; font: 600 19px var(--mono) }
h3, th, dt { color: var(--faint); font-weight: 400; text-align: left }
h3, .changes th { margin: 0; padding: 0 0 6px; font-size: 12px; font-weight: 600; letter-spacing: .04em;
  text-transform: uppercase }
p { margin: 4px 0 }
a { color: var(--accent) }
code, nav a { font: 13px var(--mono) }
header p, figcaption, .aside { color: var(--faint) }
section, nav { margin-top: 16px; padding: 18px 22px; background: var(--card);
  border: 1px solid var(--rule); border-radius: 8px }
table { width: 100%; border-collapse: collapse }
nav td, nav th { padding: 3px 14px 3px 0 }
.title { display: flex; flex-wrap: wrap; gap: 4px 14px; align-items: center }
.verdict { padding: 1px 10px; border-radius: 11px; font-weight: 600; white-space: nowrap }
.proved { color: var(--good); background: var(--good-back) }
.weak { color: var(--weak); background: var(--weak-back) }
.damaged { color: var(--bad); background: var(--bad-back) }
p.weak, p.damaged { margin-top: 10px; padding: 8px 12px; border-radius: 6px }
.columns { display: grid; grid-template-columns: minmax(0, 6fr) minmax(0, 5fr); gap: 18px 32px;
  margin-top: 14px; padding-top: 14px; border-top: 1px solid var(--rule) }
@media (max-width: 860px) { .columns { grid-template-columns: minmax(0, 1fr) } }
.changes { table-layout: fixed; margin-bottom: 18px }
.changes td { padding: 0 4px 0 0; font: 12px/1.55 var(--mono); vertical-align: top }
.changes td > * { display: block; padding-left: 3ch; text-indent: -2.5ch; text-decoration: none }
.changes td > ::before { display: inline-block; width: 2.5ch; text-indent: 0; content: "" }
.changes .label { font-weight: 700 }
del { background: var(--bad-back) }
ins { background: var(--good-back) }
.changes td > del::before { content: "\2212"; color: var(--bad) }
.changes td > ins::before { content: "+"; color: var(--good) }
dl { display: grid; grid-template-columns: minmax(7em, max-content) minmax(50%, 1fr);
  gap: 2px 16px; margin: 0 0 18px; font-size: 13px }
dt { grid-column: 1 }
dd { grid-column: 2; margin: 0 }
figure { margin: 0 0 18px; break-inside: avoid }
figcaption { margin-top: 4px; font-size: 12px }
svg { display: block; width: 100%; max-width: 600px }
svg text { fill: var(--faint); font-size: 11px }
.grid { stroke: var(--rule) }
.steps { fill: none; stroke: var(--accent); stroke-width: 2 }
.centre { stroke: var(--ink); stroke-width: 1.5 }
.arrival { stroke: var(--model); stroke-width: 2 }
.mark { stroke: var(--card) }
.before { fill: var(--faint) }
.after { fill: var(--accent) }
.model { fill: var(--model); color: var(--model) }
.moves { font-size: 12px; line-height: 1.3; font-variant-numeric: tabular-nums }
.moves th { white-space: nowrap }
.moves td { padding: 0 0 0 10px; text-align: right; white-space: nowrap }
.moves td:last-child { color: var(--faint) }
.bar { width: 100% }
.bar i { display: block; height: 8px; border-radius: 2px; background: var(--accent);
  print-color-adjust: exact }
)css";

}  // namespace supo::cli::page
