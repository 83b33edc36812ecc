// The try-it box. Whatever comes from a link is shown as text, and is never made clickable.
const byId = (id) => document.getElementById(id);
const TONES = { SAFE: "good", SUSPICIOUS: "warn", DANGEROUS: "bad" };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function say(text, tone = "") {
  byId("message").className = tone;
  byId("message").textContent = text;
}

function drawHop(hop, tone) {
  const status = hop.status ? `HTTP ${hop.status}` : "not requested";
  return element("li", tone, element("code", "", hop.url), element("span", "badge", status));
}

function drawFinding({ weight, detail }) {
  const tone = weight >= 50 ? "bad" : weight > 0 ? "warn" : "";
  const points = weight > 0 ? `+${weight}` : weight < 0 ? `${weight}` : "note";
  return element("li", "", element("span", `badge ${tone}`, points), element("span", "", detail));
}

function draw(result) {
  const tone = TONES[result.verdict];
  byId("verdict").className = tone;
  byId("verdict").replaceChildren(
    element("strong", "", result.verdict),
    element("span", "muted", `risk ${result.riskScore} of 100`),
    element("p", "", result.verdictReason),
  );
  const last = result.hops.at(-1);
  byId("hops").replaceChildren(...result.hops.map((hop) => drawHop(hop, hop === last ? tone : "")));
  byId("findings").replaceChildren(...result.findings.map(drawFinding));
  byId("findings-title").hidden = result.findings.length === 0;
  byId("cleaned").hidden = result.removedParams.length === 0;
  byId("cleaned").replaceChildren(
    element("span", "muted", `Destination, without trackers (${result.removedParams.join(", ")}): `),
    element("code", "", result.resolvedUrl),
  );
  byId("result").hidden = false;
}

async function check(url, key) {
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const reply = await fetch("/check", { method: "POST", headers, body: JSON.stringify({ url }) });
  const body = await reply.json();
  if (reply.ok) {
    say("");
    draw(body);
  } else if (reply.status === 401) {
    byId("key-box").open = true;
    say(key ? "This key is unknown, disabled or expired." : "This server needs an API key.", "bad");
  } else {
    say(body.error, "bad");
  }
}

byId("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("result").hidden = true;
  byId("check").disabled = true;
  say("Following the link…");
  try {
    await check(byId("url").value.trim(), byId("key").value.trim());
  } catch {
    say("The server gave no answer, so the link is unchecked.", "bad");
  } finally {
    byId("check").disabled = false;
  }
});

for (const snippet of document.querySelectorAll(".snippet")) {
  const button = snippet.querySelector("button");
  const text = snippet.querySelector("pre");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers offer the clipboard only to HTTPS and loopback pages.
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}
