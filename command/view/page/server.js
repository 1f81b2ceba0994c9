// Requests to the program. URLs are relative, so each has the token of the page's own.

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// Throws the program's own words if it refuses.
export async function request(name, query = {}, method = "GET") {
  const response = await fetch(`${name}?${new URLSearchParams(query)}`, { method });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const order = (name, query) => request(name, query, "POST");

// Keeps showing the newest of the panel that `wanted` names, if any. The next is asked for only
// when the last is shown, so a slow link gets fewer pictures and never old ones.
export async function follow(wanted, show, showError = () => {}) {
  let name = null;
  let after = 0;
  for (;;) {
    if (wanted() !== name) [name, after] = [wanted(), 0];
    if (!name || document.hidden) {
      await sleep(100);
      continue;
    }
    try {
      const response = await request(name, { after });
      after = response.headers.get("Edition");
      if (response.status === 200 && wanted() === name) await show(response, name);
    } catch (error) {
      showError(error);
      await sleep(500);
    }
  }
}
