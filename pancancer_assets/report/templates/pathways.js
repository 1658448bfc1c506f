// The pathway browser. A gene is [feature, Cliff's delta, -log10 FDR, attribution, prioritized].
function browsePathways(root, { patients, map, features, scores, entries }) {
  const [search, choice] = ["search", "pathway"].map((name) => root.querySelector(`[name=${name}]`));
  const [heatmap, volcano, mds] = root.querySelectorAll("canvas");
  const [clusters, outcomes] = ["Cluster", "Outcome"].map((name) => patients.facts.find((f) => f.name === name));
  const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(2);
  const fdrOf = (height) => (10 ** -height).toPrecision(2);
  const withScore = (i, name, score) =>
    `${describePatient(patients, i)}\n${name}: ${Number.isNaN(score) ? "not measured" : signed(score)}`;

  function drawHeatmap(rows) {
    const [left, top, step] = [130, 24, 18];
    const { pen, width } = surface(heatmap, top + step * rows.length + 2);
    const cell = (width - left) / patients.ids.length;
    rows.forEach(({ name, values }, row) => {
      write(pen, name, left - 8, top + (row + 0.5) * step, "right", left - 10);
      values.forEach((value, i) => {
        pen.fillStyle = scoreColour(value);
        pen.fillRect(Math.floor(left + i * cell), top + row * step, Math.ceil(cell), step - (row ? 0 : 4));
      });
    });
    clusters.levels.forEach((name, code) => {
      const start = left + clusters.codes.indexOf(code) * cell;
      const end = left + (clusters.codes.lastIndexOf(code) + 1) * cell;
      write(pen, name, (start + end) / 2, 8, "center", end - start);
      if (start > left) pen.fillRect(start - 1, top, 1, step * rows.length);
      pen.fillStyle = clusters.colours[code];
      pen.fillRect(start, top - 7, end - start, 4);
    });
    onHover(heatmap, (x, y) => {
      const [row, i] = [rows[Math.floor((y - top) / step)], Math.floor((x - left) / cell)];
      return row && i in row.values ? withScore(i, row.name, row.values[i]) : null;
    });
  }

  function drawVolcano(genes) {
    const tested = genes.filter(([, delta, height]) => delta !== null && height !== null);
    if (!tested.length) return explainEmpty(volcano, "No gene could be tested against response.");
    const { pen, width, height: room } = surface(volcano, 340);
    const top = Math.ceil(tested.reduce((most, gene) => Math.max(most, gene[2]), 2) / 2) * 2;
    const across = (delta) => 50 + ((delta + 1) / 2) * (width - 62);
    const up = (height) => room - 42 - (height / top) * (room - 56);
    for (const delta of [-1, -0.5, 0, 0.5, 1]) write(pen, delta, across(delta), room - 28);
    for (const height of [0, top / 2, top]) write(pen, height, 42, up(height), "right");
    write(pen, "Cliff's delta, responders against non-responders", across(0), room - 9);
    pen.fillRect(across(-1), up(0) + 4, width - 62, 1);
    pen.fillStyle = PALE;
    pen.fillRect(across(-1), up(-Math.log10(0.05)), width - 62, 1);
    pen.save();
    pen.rotate(-Math.PI / 2);
    write(pen, "-log10 FDR", -up(top / 2), 9);
    pen.restore();
    const points = tested.map(([feature, delta, height, , prioritized]) => ({
      x: across(delta),
      y: up(height),
      colour: prioritized ? outcomeColour(delta) : "#9aa5b1",
      describe: () => `${features[feature]}\ndelta ${signed(delta)}, FDR ${fdrOf(height)}`,
    }));
    drawPoints(pen, points.reverse(), 3);
  }

  function outcomeColour(delta) {
    return outcomes.colours[outcomes.levels.indexOf(delta > 0 ? "responder" : "non-responder")];
  }

  function drawPatients(activity) {
    const points = placesOf(map).flatMap((place, i) => {
      const cross = outcomes.levels[outcomes.codes[i]] === "responder";
      const describe = () => withScore(i, "Activity", activity[i]);
      return place ? [{ ...place, cross, describe, colour: scoreColour(activity[i]) }] : [];
    });
    drawMap(mds, points, 340);
  }

  function listGenes({ genes, size }) {
    const rows = genes.map(([feature, delta, height, attribution, prioritized]) => {
      const row = document.createElement("tr");
      const numbers = [attribution, delta === null ? "" : signed(delta), height === null ? "" : fdrOf(height)];
      row.append(element("td", features[feature]), ...numbers.map((text) => element("td", text, "number")));
      if (prioritized) row.firstChild.prepend(swatch(outcomeColour(delta)));
      return row;
    });
    root.querySelector("tbody").replaceChildren(...rows);
    const share = genes.length < size ? `The ${genes.length} most important of its ${size}` : `Its ${size}`;
    root.querySelector(".count").textContent = `${share} features`;
  }

  function summarize(entry) {
    const sentences = [`Group: ${entry.category}.`];
    if (entry.p_adjusted != null && entry.auc != null) {
      sentences.push(`AUC ${entry.auc.toFixed(2)} for response; beyond burden and the markers, adjusted p = ${entry.p_adjusted.toPrecision(2)}.`);
    }
    if (entry.cliffs_delta !== null) {
      sentences.push(`Most active in ${entry.leading_cluster}; Cliff's delta ${signed(entry.cliffs_delta)} (in-sample).`);
    }
    return [...sentences, entry.reason ?? ""].join(" ");
  }

  function draw() {
    const entry = entries[choice.value];
    root.querySelector(".pathway").hidden = !entry;
    root.querySelector("h4").textContent = entry ? entry.pathway : "No pathway or gene has that name.";
    if (!entry) return;
    const activity = scoresOf(entry.activity);
    const genes = entry.heatmap.map((feature) => ({ name: features[feature], values: scoresOf(scores[feature]) }));
    root.querySelector(".summary").textContent = summarize(entry);
    drawHeatmap([{ name: "Pathway activity", values: activity }, ...genes]);
    drawVolcano(entry.genes);
    drawPatients(activity);
    listGenes(entry);
  }

  function filter() {
    const plain = (name) => name.toLowerCase().replaceAll("_", " ");
    const wanted = plain(search.value.trim());
    const isGene = features.map((name) => [wanted, `cadd ${wanted}`].includes(plain(name)));
    const options = entries.flatMap((entry, i) => {
      const matches = plain(entry.pathway).includes(wanted) || entry.genes.some(([feature]) => isGene[feature]);
      return matches ? [new Option(entry.pathway, i)] : [];
    });
    choice.replaceChildren(...options);
    draw();
  }

  root.querySelector(".ramp").style.background = `linear-gradient(to right, ${DATA.scores.ramp})`;
  search.oninput = filter;
  choice.onchange = draw;
  window.addEventListener("resize", draw);
  filter();
}

if (DATA.pathways) browsePathways(document.getElementById("pathway-browser"), DATA.pathways);
