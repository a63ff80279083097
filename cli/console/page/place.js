// Where the user is. It lives in the URL's fragment, so that it can be reloaded and sent to others.

/** @typedef {Record<string, string | string[] | null>} Parts a null is left out */

export function here() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * @param {Parts} parts
 * @param {URLSearchParams} [from] the place whose other parts are kept
 */
export function href(parts, from) {
  const place = new URLSearchParams(from);
  for (const [name, value] of Object.entries(parts)) {
    place.delete(name);
    for (const one of [value ?? []].flat()) place.append(name, one);
  }
  return `#${place}`;
}

/**
 * Changes a setting, which is not worth a step of the Back button.
 * @param {Parts} parts
 */
export function adjust(parts) {
  location.replace(href(parts, here()));
}

/** @param {string} group */
export const groupHref = (group) => href({ view: "group", group });

/** @param {string} host */
export const hostHref = (host) => href({ view: "host", host });

/** @param {string} stream */
export const streamHref = (stream) => href({ view: "streams", stream });

/** @param {string} group */
export const rejectsHref = (group) => href({ view: "rejects", group });
