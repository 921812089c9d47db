"use strict";

// The page follows the system's theme until the reader asks for the other one.
{
  const button = document.getElementById("theme");
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  button.hidden = false;
  button.addEventListener("click", () => {
    const dark = root.style.colorScheme ? root.style.colorScheme === "dark" : systemIsDark.matches;
    root.style.colorScheme = dark ? "light" : "dark";
  });
}
