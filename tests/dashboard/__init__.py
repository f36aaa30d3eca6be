"""The dashboard in headless Chromium. As a package, its tests share a server and a browser."""
