// Bundlefarm's update client and loader. Generated from libs/runtime-c/src; do not edit.
//
// - Text is UTF-8 that ends in NUL. What you pass in is copied before the call returns.
// - A pointer may be NULL only where that is said. Elsewhere NULL gives BF_STATUS_INVALID.
// - An `out` is written only on BF_STATUS_OK. Free what you get with its own function, once;
//   those functions accept NULL.
// - Any thread may make any call, but nothing may be freed while another thread uses it.

#ifndef BUNDLEFARM_H
#define BUNDLEFARM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BF_DELIVERY_NONE 0

#define BF_DELIVERY_INSTALL 1

#define BF_DELIVERY_BACKGROUND 2

#define BF_DELIVERY_ON_DEMAND 3

// After any of these, the install is one whole release.
typedef enum BfStatus {
  BF_STATUS_OK = 0,
  // An argument or a setting is wrong.
  BF_STATUS_INVALID = 1,
  // Another client has the folder, or an update or a loader has this client.
  BF_STATUS_BUSY = 2,
  BF_STATUS_CANCELLED = 3,
  // The network failed. Later it may work, and downloads resume.
  BF_STATUS_UNREACHABLE = 4,
  // The site lacks a release or a file, or has a damaged one.
  BF_STATUS_BAD_SITE = 5,
  // The pointer has a wrong signature, project or channel, or contradicts the install.
  BF_STATUS_REFUSED = 6,
  // The player must update the app first.
  BF_STATUS_APP_TOO_OLD = 7,
  // There is no release yet, or the bundle is not on the device.
  BF_STATUS_NOT_INSTALLED = 8,
  // The release has no such asset, bundle, chunk or label.
  BF_STATUS_UNKNOWN = 9,
  BF_STATUS_DISK_FULL = 10,
  // A file could not be read or written.
  BF_STATUS_IO = 11,
  BF_STATUS_INTERNAL = 12,
  // The bundle is part of the install, or one that stays needs it.
  BF_STATUS_REQUIRED = 13,
} BfStatus;

typedef enum BfStepKind {
  BF_STEP_KIND_NONE = 0,
  // Load the files, then answer with `bf_loader_loaded`.
  BF_STEP_KIND_LOAD = 1,
  BF_STEP_KIND_UNLOAD = 2,
} BfStepKind;

typedef enum BfRequestState {
  BF_REQUEST_STATE_PENDING = 0,
  BF_REQUEST_STATE_READY = 1,
  // `bf_last_error` says why. A new request tries again.
  BF_REQUEST_STATE_FAILED = 2,
} BfRequestState;

// An install folder, held open. While it updates, other calls give BF_STATUS_BUSY and never wait.
typedef struct BfClient BfClient;

// Keeps bundles loaded until it and its clones are freed.
typedef struct BfHandle BfHandle;

// Tells the game which bundle to load or unload next. While it lives, its client cannot update.
typedef struct BfLoader BfLoader;

typedef struct BfStrings {
  // May be NULL if `count` is 0.
  const char *const *items;
  size_t count;
} BfStrings;

// Start from `bf_config_default()`.
typedef struct BfConfig {
  // Where bundles are installed.
  const char *folder;
  // The site and then its mirrors: http(s) URLs or folders.
  struct BfStrings sites;
  // The text of each `.pub` file that may have signed a release.
  struct BfStrings keys;
  const char *channel;
  // NULL for `default`.
  const char *platform;
  // The app line, or NULL.
  const char *line;
  // With NULL, the folder stays with the project of its first release.
  const char *project;
  // Such as `1.4.2`. With NULL, no release that has a minimum is installed.
  const char *app_version;
  // A read-only folder of bundles that came with the app, or NULL. It may be inside an APK:
  // `/data/app/.../base.apk!/assets/bundles`.
  const char *shipped;
  // PEM certificates to trust, or NULL for the public authorities.
  const char *authorities;
  // Bytes that an update must leave free on the disk.
  uint64_t keep_free;
  // Downloads at once.
  uint32_t parallel;
  // For connecting, and for each silence on a connection.
  uint32_t timeout_ms;
  // Further tries of each site, counted since a download last got ahead.
  uint32_t retries;
} BfConfig;

typedef struct BfRelease {
  uint64_t sequence;
  // The resource version.
  char version[136];
} BfRelease;

// Every bundle that any field matches, with its dependencies. All zeros is nothing. In place of
// a selection, NULL means the install and background bundles.
typedef struct BfSelection {
  // A `BF_DELIVERY_` value: that delivery and the earlier ones.
  uint32_t up_to;
  const uint32_t *chunks;
  size_t chunk_count;
  // These and `bundles` are names or patterns.
  struct BfStrings labels;
  struct BfStrings bundles;
} BfSelection;

// Each function may be NULL. They are called from several threads, and must not call this library.
typedef struct BfObserver {
  void *context;
  // Bytes of bundles. The total grows if a patch fails.
  void (*progress)(void *context, uint64_t done, uint64_t total);
  // A line that names the file being fetched, retried or fetched another way.
  void (*log)(void *context, const char *line);
  // Asked often. Return true to stop.
  bool (*cancelled)(void *context);
} BfObserver;

// What an update would do.
typedef struct BfPending {
  struct BfRelease release;
  uint64_t files;
  uint64_t download_bytes;
  uint64_t disk_bytes;
} BfPending;

// What an update did.
typedef struct BfUpdated {
  struct BfRelease release;
  uint64_t installed;
  uint64_t removed;
  uint64_t downloaded_bytes;
} BfUpdated;

// What fetching ahead did.
typedef struct BfAhead {
  // If not, the site offers no staged release to this app, and the rest is zero.
  bool found;
  // Its number may change when it goes live.
  struct BfRelease release;
  uint64_t downloaded_bytes;
} BfAhead;

// Signs URLs. `sign` is called before every HTTP request, from several threads, and must not call
// this library.
typedef struct BfSigner {
  void *context;
  // Write the URL to ask in place of `url`, and return its length. Less than 0 counts as a
  // failure of the network.
  int32_t (*sign)(void *context, const char *url, uint8_t *into, int32_t room);
  // Called once, when `context` is no longer needed, even if setting the signer fails. May be NULL.
  void (*release)(void *context);
} BfSigner;

typedef struct BfStep {
  enum BfStepKind kind;
  const char *bundle;
  struct BfStrings files;
} BfStep;

// Reads the app's own bundles where they are neither on disk nor in an APK that can be opened.
// The functions are called from several threads, and must not call this library.
typedef struct BfPackage {
  void *context;
  // `path` is the configuration's `shipped`, a `/` and a file. Return NULL if there is none.
  void *(*open)(void *context, const char *path);
  // Return how many bytes were read: 0 at the end, and less than 0 on a failure.
  int32_t (*read)(void *stream, uint8_t *into, int32_t room);
  void (*close)(void *stream);
  // Called once, when `context` is no longer needed, even if opening the client fails. May be NULL.
  void (*release)(void *context);
} BfPackage;

// A run of bytes in a file on disk.
typedef struct BfExtent {
  // One path. Free it with `bf_strings_free`.
  struct BfStrings file;
  uint64_t offset;
  uint64_t length;
} BfExtent;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Call this before reading any bundle: it finishes an interrupted update, with no network.
enum BfStatus bf_client_open(const struct BfConfig *config, struct BfClient **out);

// The folder stays held until the client's loaders are freed too.
void bf_client_free(struct BfClient *client);

// Places the player in rollouts by `device`, which is never sent anywhere. Call it before an update.
// With NULL, as at first, the folder keeps a random id.
enum BfStatus bf_client_set_device(const struct BfClient *client,
                                   const char *device);

// The notes of a release that this client has returned: one plain text, or none.
enum BfStatus bf_client_notes(const struct BfClient *client,
                              const struct BfRelease *release,
                              struct BfStrings *out);

// The installed release.
enum BfStatus bf_client_release(const struct BfClient *client, struct BfRelease *out);

// Asks the site what an update would cost. It blocks. `observer` may be NULL.
enum BfStatus bf_client_check(const struct BfClient *client,
                              const struct BfSelection *selection,
                              const struct BfObserver *observer,
                              struct BfPending *out);

// Installs the live release. It blocks. `repair` hashes every file. `observer` may be NULL.
enum BfStatus bf_client_update(const struct BfClient *client,
                               const struct BfSelection *selection,
                               bool repair,
                               const struct BfObserver *observer,
                               struct BfUpdated *out);

// Downloads the staged release, if the publisher allows that, so that the update to it downloads
// nothing. It blocks, and changes nothing that the game reads. `observer` may be NULL.
enum BfStatus bf_client_fetch_ahead(const struct BfClient *client,
                                    const struct BfSelection *selection,
                                    const struct BfObserver *observer,
                                    struct BfAhead *out);

// Whether the game can do without the network for these bundles.
enum BfStatus bf_client_has(const struct BfClient *client,
                            const struct BfSelection *selection,
                            bool *out);

// The paths of a bundle's checked files, in the install or in the app.
enum BfStatus bf_client_locate(const struct BfClient *client,
                               const char *bundle,
                               struct BfStrings *out);

// Gives bundles back, with the dependencies that nothing else needs. It uses no network.
// `selection` may not be NULL.
enum BfStatus bf_client_remove(const struct BfClient *client,
                               const struct BfSelection *selection,
                               uint64_t *freed_bytes);

// The next update switches to `variant`, such as `language=fr`, and the install then remembers it.
enum BfStatus bf_client_choose(const struct BfClient *client, const char *variant);

// The install's variant on each axis of its release.
enum BfStatus bf_client_variants(const struct BfClient *client, struct BfStrings *out);

// The bundles that the last update had to leave out, since the site refused them to this player.
enum BfStatus bf_client_denied(const struct BfClient *client, struct BfStrings *out);

struct BfConfig bf_config_default(void);

// Each is `Name: value`. They replace the earlier ones for every later request, a loader's too.
enum BfStatus bf_client_set_headers(const struct BfClient *client, const struct BfStrings *headers);

// For every later request, a loader's too. With NULL, URLs are asked as they are.
enum BfStatus bf_client_set_signer(const struct BfClient *client, const struct BfSigner *signer);

// Up to `pool_bundles` and `pool_bytes` stay loaded with no handle, for reuse. `observer` may be
// NULL; its context must last until the loader is freed.
enum BfStatus bf_loader_new(const struct BfClient *client,
                            uint32_t pool_bundles,
                            uint64_t pool_bytes,
                            const struct BfObserver *observer,
                            struct BfLoader **out);

// Cancels its downloads and waits for them. Its handles may be freed afterwards.
void bf_loader_free(struct BfLoader *loader);

// Asks for an asset by address or path, and returns at once.
enum BfStatus bf_loader_request(const struct BfLoader *loader,
                                const char *asset,
                                struct BfHandle **out);

enum BfStatus bf_loader_request_bundles(const struct BfLoader *loader,
                                        const struct BfSelection *selection,
                                        struct BfHandle **out);

// Downloads bundles behind all requests, and loads none.
enum BfStatus bf_loader_prefetch(const struct BfLoader *loader,
                                 const struct BfSelection *selection);

// What the engine should do next. A game loop passes 0 for `wait_ms`.
enum BfStatus bf_loader_next_step(const struct BfLoader *loader,
                                  uint32_t wait_ms,
                                  struct BfStep *out);

void bf_step_free(struct BfStep *step);

// Answers a load step. `problem` is NULL if the engine has loaded the bundle.
enum BfStatus bf_loader_loaded(const struct BfLoader *loader,
                               const char *bundle,
                               const char *problem);

// Zeros empty the pool, as when memory runs low.
enum BfStatus bf_loader_set_pool_limit(const struct BfLoader *loader,
                                       uint32_t bundles,
                                       uint64_t bytes);

enum BfStatus bf_handle_state(const struct BfHandle *handle, enum BfRequestState *out);

// In load order. For an asset, the last one holds it.
enum BfStatus bf_handle_bundles(const struct BfHandle *handle, struct BfStrings *out);

enum BfStatus bf_handle_clone(const struct BfHandle *handle, struct BfHandle **out);

void bf_handle_free(struct BfHandle *handle);

// As `bf_client_open`, with `package` reading the configuration's `shipped`.
enum BfStatus bf_client_open_package(const struct BfConfig *config,
                                     const struct BfPackage *package,
                                     struct BfClient **out);

// Where the bytes are of a path that this library gave, which may lead into an APK.
enum BfStatus bf_client_extent(const struct BfClient *client,
                               const char *path,
                               struct BfExtent *out);

// Why this thread's last failed call failed. It is valid until the thread's next call.
const char *bf_last_error(void);

// Frees a list that this library made, and leaves it empty.
void bf_strings_free(struct BfStrings *strings);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* BUNDLEFARM_H */
