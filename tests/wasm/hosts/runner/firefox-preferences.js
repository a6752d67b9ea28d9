// Firefox has no flag that turns its background traffic off, only a preference for each service.

const services = [
  "app.normandy.enabled",
  "app.update.auto",
  "browser.aboutwelcome.enabled",
  "browser.newtab.preload",
  "browser.newtabpage.enabled",
  "browser.region.update.enabled",
  "browser.safebrowsing.blockedURIs.enabled",
  "browser.safebrowsing.downloads.enabled",
  "browser.safebrowsing.malware.enabled",
  "browser.safebrowsing.phishing.enabled",
  "browser.search.update",
  "browser.shell.checkDefaultBrowser",
  "browser.topsites.contile.enabled",
  "datareporting.healthreport.uploadEnabled",
  "datareporting.policy.dataSubmissionEnabled",
  "datareporting.usage.uploadEnabled",
  "dom.push.connection.enabled",
  "extensions.blocklist.enabled",
  "extensions.getAddons.cache.enabled",
  "extensions.systemAddon.update.enabled",
  "extensions.update.enabled",
  "media.gmp-manager.updateEnabled",
  "network.captive-portal-service.enabled",
  "network.connectivity-service.enabled",
];

export const preferences = {
  ...Object.fromEntries(services.map((name) => [name, false])),
  "browser.region.network.url": "",
  "browser.startup.homepage_override.mstone": "ignore",
  "services.settings.server": "data:,#remote-settings-dummy/v1",

  // `localhost` and address literals still work.
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  // With only loopback up, Firefox would go offline.
  "network.manage-offline-status": false,

  // Firefox would give up a handshake after 20 or 30 s, which on a busy machine can come before the
  // suite's watchdog, and hide a socket that it keeps.
  "network.websocket.timeout.open": 600,
  "network.http.tls-handshake-timeout": 600,
  "network.http.connection-timeout": 600,

  // ICE uses loopback only for a page that may use a device.
  "media.peerconnection.ice.loopback": true,
  "permissions.default.microphone": 1,
};
