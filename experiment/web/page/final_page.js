// The last page of every way to end: what happened, what to do next, and the code or URL for the platform.

import { element, paragraph, showPanel } from "./panel.js";

const REDIRECT_MS = 3000;

// Pages from which the participant may still continue, each with the ending that applies if they do not.
const FALLBACK_ENDINGS = {
  phone: "unsuitable_device",
  small_screen: "unsuitable_device",
  old_browser: "unsuitable_device",
  stopped: "dropped_out",
  idle: "dropped_out",
  bad_link: "error",
  other_browser: "error",
  too_early: "error",
  problem: "error",
  error: "error",
};

/** `name` is that of the page's text, and `completions` has the code and URL of each ending. */
export function showFinalPage(name, texts, completions, redirects) {
  const parts = [paragraph(texts[name])];
  const { code, url } = completions[FALLBACK_ENDINGS[name] ?? name] ?? {};
  if (FALLBACK_ENDINGS[name]) parts.push(element("hr"), paragraph(texts.if_not_continuing));
  if (url) parts.push(paragraph(texts.next_url), element("a", { href: url, textContent: texts.redirect }));
  if (code) parts.push(paragraph(url ? texts.code : texts.next_code), paragraph(code, "code"));
  if (!url && !code && name !== "preview") {
    parts.push(paragraph(name === "finished" ? texts.next_close : texts.next_withdraw));
  }
  showPanel(name, ...parts);
  if (url && redirects) setTimeout(() => location.assign(url), REDIRECT_MS);
}
