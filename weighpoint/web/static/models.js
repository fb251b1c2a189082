// Follows a running job, and shows its result when it has ended.

const running = document.getElementById("running");

async function follow() {
  const response = await fetch(location.href, { headers: { "X-Live": "1" } }).catch(() => null);
  if (response && response.status < 500) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const now = page.getElementById("running");
    if (now?.dataset.job !== running.dataset.job) return location.reload();
    running.replaceChildren(...now.children);
  }
  setTimeout(follow, 1000);
}

setTimeout(follow, 1000);
