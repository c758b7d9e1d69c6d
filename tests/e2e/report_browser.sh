#!/usr/bin/env bash
# In a real browser, the report shows its code and charts, fits a phone, and keeps names as text.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

command -v chromium >/dev/null || skip "there is no chromium"
mkdir results
cp "$root/tests/samples/version1.evidence.json" results/p.evidence.json
cp "$root/tests/samples/version2.evidenced.proof.json" results/p.proof.json
jq '.function = "<img src=x onerror=alert(1)>"' results/p.proof.json >results/q.proof.json
exits 0 report results --output page.html

cat >frames.html <<'END'
<iframe src="page.html" width="1200" height="800"></iframe>
<iframe src="page.html" width="380" height="800"></iframe>
<pre></pre>
<script>
onload = () => {
  const measure = ({contentDocument: page}) => {
    const isShown = (element) => element.getBoundingClientRect().width > 0;
    const links = [...page.querySelectorAll('a[href^="#"]')];
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      charts: [...page.querySelectorAll("svg")].filter(isShown).length,
      new_lines: [...page.querySelectorAll("ins")].filter(isShown).length,
      dead_links: links.filter((link) => !page.getElementById(link.hash.slice(1))).length,
      images: page.images.length,
      shows_name: page.body.innerText.includes("onerror=alert(1)"),
    };
  };
  document.querySelector("pre").textContent =
    JSON.stringify([...document.querySelectorAll("iframe")].map(measure));
};
</script>
END
chromium --headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server \
  --host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files \
  --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/frames.html" 2>err |
  sed -n 's/.*<pre>\(.*\)<\/pre>.*/\1/p' >out
json 'length == 2 and all(.overflow <= 0 and .charts > 0 and .new_lines > 0 and .dead_links == 0 and
  .images == 0 and .shows_name)'
