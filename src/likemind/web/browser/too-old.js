// In the oldest JavaScript, for a browser that cannot even read the page's own.

if (!(window.Promise && Promise.withResolvers)) {
  addEventListener("load", function () {
    document.querySelector("main").textContent =
      "This browser is too old for Likemind; update it, or open the link in a current Chrome, Firefox or Safari.";
  });
}
