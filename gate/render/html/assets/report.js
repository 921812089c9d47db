
const number = (value, options) => value.toLocaleString("en-US", options);
const percent = (fraction) => number(fraction, { style: "percent", maximumFractionDigits: 1 });
const ratio = (value) => number(value, { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }) + "x";

function money(amount, currency) {
  const decimals = Math.abs(amount) < 100 && !Number.isInteger(amount) ? 2 : 0;
  const digits = number(Math.abs(amount), { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const sign = amount < 0 ? "-" : "";
  return /[a-z]$/i.test(currency) ? `${sign}${digits} ${currency}` : sign + currency + digits;
}

// Each calculator returns its result and a line of detail, or nothing for numbers out of range.
function whatIf({ share, factor }) {
  if (factor <= 0) return null;
  const part = share / 100;
  const limit = part < 1 ? `Even if it were free, no more than ${ratio(1 / (1 - part))}.` : "It is the whole call.";
  return [`${ratio(1 / (1 - part + part / factor))} end to end`, limit];
}

function cost({ spend, share, speedup: typed }, { exact, low, high, currency = "$", period }) {
  const speedup = Number(exact ?? typed);
  if (speedup <= 0) return null;
  const saves = speedup >= 1;
  const amount = (at) => money((saves ? 1 : -1) * spend * (share / 100) * (1 - 1 / at), currency);
  const per = period ? ` ${period === "hour" ? "an" : "a"} ${period}` : "";
  const ends = saves ? [low, high] : [high, low];
  const range = low > 0 && high > 0 ? ` From ${amount(ends[0])} to ${amount(ends[1])} over the interval.` : "";
  return [
    `${saves ? "Saves" : "Adds"} ${amount(speedup)}${per}`,
    `A call costs ${percent(1 / speedup)} of before.${range}`,
  ];
}

// `measuredField` is the one that the picker stands for: typing in it leaves the measurement behind.
function wire(form, calculate, measuredField) {
  const { measured, result, detail } = form.elements;
  const inputs = [...form.querySelectorAll("input")];
  const typedIn = new Set();
  let context = {};

  function show() {
    const values = Object.fromEntries(inputs.map((input) => [input.name, input.valueAsNumber]));
    const answer = form.checkValidity() && calculate(values, context);
    [result.value, detail.value] = answer || ["–", "Enter numbers above zero, and a share of at most 100."];
  }

  function pick() {
    const chosen = measured.selectedOptions[0].dataset;
    context = { currency: context.currency, period: context.period, ...chosen };
    for (const input of inputs) {
      const keep = typedIn.has(input.name) && input.name !== measuredField;
      if (input.name in chosen && !keep) input.value = chosen[input.name];
    }
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    typedIn.add(target.name);
    if (measured && target.name === measuredField) measured.value = "own";
    if (measured && (target === measured || target.name === measuredField)) pick();
    show();
  });
  if (measured) pick();
  show();
}

wire(document.getElementById("what-if"), whatIf, "share");
wire(document.getElementById("cost"), cost, "speedup");
