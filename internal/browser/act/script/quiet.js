// Tells when a page has finished reacting.

import { roots } from "../../page/script/dom.js";
import { nextFrame } from "./aim.js";

/**
 * Resolves once a whole frame has passed with no change, scroll or short animation, or at the limit.
 * @param {number} limit in milliseconds
 */
export async function quiet(limit) {
  const end = performance.now() + limit;
  /** @type {boolean} */
  let stirred;
  const stir = () => (stirred = true);
  const observer = new MutationObserver(stir);
  const trees = roots();
  for (const tree of trees) observer.observe(tree, { subtree: true, childList: true, attributes: true, characterData: true });
  addEventListener("scroll", stir, true);
  await nextFrame();
  do {
    stirred = false;
    await nextFrame();
  } while ((stirred || trees.some((tree) => tree.getAnimations().some(revealing))) && performance.now() < end);
  observer.disconnect();
  removeEventListener("scroll", stir, true);
}

/**
 * Whether an animation will end, and may show or hide something. A button's change of colour does not.
 * @param {Animation} animation
 */
function revealing(animation) {
  if (animation instanceof CSSTransition && /color|shadow|outline|background|border/.test(animation.transitionProperty)) return false;
  return animation.playState === "running" && Number(animation.effect?.getComputedTiming().endTime) <= 1000;
}
