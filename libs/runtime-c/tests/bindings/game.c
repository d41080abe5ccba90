// A game that uses every function of the header. Arguments: the site, the key and the install.
// The app's own bundles are in `app` under the working folder.

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bundlefarm.h"

#define EXPECT(condition)                                                         \
  if (!(condition)) {                                                             \
    fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, bf_last_error()); \
    exit(1);                                                                      \
  }
#define OK(call) EXPECT((call) == BF_STATUS_OK)

struct Screen {
  _Atomic uint64_t done, total;
  atomic_int lines;
  atomic_bool cancelled;
};

static void on_progress(void *context, uint64_t done, uint64_t total) {
  struct Screen *screen = context;
  screen->done = done;
  screen->total = total;
}

static void on_log(void *context, const char *line) {
  ((struct Screen *)context)->lines += strstr(line, "core.bin") != NULL;
}

static bool is_cancelled(void *context) { return ((struct Screen *)context)->cancelled; }

static const char *name_of(const char *path) {
  const char *name = path;
  for (; *path; path++) name = *path == '/' || *path == '\\' ? path + 1 : name;
  return name;
}

// Does and prints every step until the handle is no longer pending.
static BfRequestState settle(BfLoader *loader, BfHandle *handle, const char *problem) {
  for (;;) {
    BfRequestState state = BF_REQUEST_STATE_READY;
    if (handle) OK(bf_handle_state(handle, &state));
    BfStep step;
    OK(bf_loader_next_step(loader, state == BF_REQUEST_STATE_PENDING ? 20 : 0, &step));
    BfStepKind kind = step.kind;
    if (kind == BF_STEP_KIND_LOAD) {
      printf("load %s from %s\n", step.bundle, name_of(step.files.items[0]));
      OK(bf_loader_loaded(loader, step.bundle, problem));
    } else if (kind == BF_STEP_KIND_UNLOAD) {
      printf("unload %s\n", step.bundle);
    }
    bf_step_free(&step);
    if (kind == BF_STEP_KIND_NONE && state != BF_REQUEST_STATE_PENDING) return state;
  }
}

static void update(BfClient *client) {
  struct Screen screen = {.cancelled = true};
  BfObserver observer = {&screen, on_progress, on_log, is_cancelled};
  BfRelease release;
  BfPending pending;
  BfUpdated updated;
  EXPECT(bf_client_release(client, &release) == BF_STATUS_NOT_INSTALLED);
  EXPECT(bf_client_update(client, NULL, false, &observer, &updated) == BF_STATUS_CANCELLED);
  screen.cancelled = false;
  OK(bf_client_check(client, NULL, NULL, &pending));
  OK(bf_client_update(client, NULL, false, &observer, &updated));
  EXPECT(screen.done == pending.download_bytes && screen.total == screen.done && screen.lines == 1);
  OK(bf_client_release(client, &release));
  printf("release %d, version %s: %d file of %d bytes\n", (int)release.sequence, release.version,
         (int)updated.installed, (int)pending.download_bytes);

  uint32_t chunk = 7;
  BfSelection caves = {.chunks = &chunk, .chunk_count = 1};
  bool has;
  BfStrings files;
  EXPECT(bf_client_locate(client, "caves", &files) == BF_STATUS_NOT_INSTALLED);
  OK(bf_client_update(client, &caves, true, NULL, &updated));
  OK(bf_client_has(client, &caves, &has));
  OK(bf_client_locate(client, "caves", &files));
  EXPECT(has && files.count == 1);
  BfExtent extent;
  OK(bf_client_extent(client, files.items[0], &extent));
  EXPECT(extent.offset == 0 && extent.length == 1000 && !strcmp(extent.file.items[0], files.items[0]));
  bf_strings_free(&extent.file);
  bf_strings_free(&files);
}

static void load(BfClient *client) {
  BfLoader *loader;
  BfHandle *cloak, *spare;
  BfUpdated updated;
  BfStrings names;
  const char *label = "outfits";
  BfSelection outfits = {.labels = {&label, 1}};
  OK(bf_loader_new(client, 8, 1 << 20, NULL, &loader));
  EXPECT(bf_client_update(client, NULL, false, NULL, &updated) == BF_STATUS_BUSY);
  EXPECT(bf_loader_request(loader, "hat", &cloak) == BF_STATUS_UNKNOWN);
  OK(bf_loader_prefetch(loader, &outfits));
  OK(bf_loader_request_bundles(loader, &outfits, &cloak));
  EXPECT(settle(loader, cloak, "out of memory") == BF_REQUEST_STATE_FAILED);
  puts(bf_last_error());
  bf_handle_free(cloak);

  OK(bf_loader_request(loader, "cape \xC3\xA9" "carlate", &cloak));
  EXPECT(settle(loader, cloak, NULL) == BF_REQUEST_STATE_READY);
  OK(bf_handle_clone(cloak, &spare));
  bf_handle_free(cloak);
  OK(bf_loader_set_pool_limit(loader, 0, 0));
  settle(loader, spare, NULL);
  OK(bf_handle_bundles(spare, &names));
  printf("still held: %s, %s\n", names.items[0], names.items[1]);
  bf_strings_free(&names);
  bf_handle_free(spare);
  settle(loader, NULL, NULL);
  bf_loader_free(loader);
}

static atomic_int open_streams;

static void *open_asset(void *context, const char *path) {
  char file[100];
  snprintf(file, sizeof file, "%s/%s", (const char *)context, path + strlen("package/"));
  FILE *stream = fopen(file, "rb");
  open_streams += stream != NULL;
  return stream;
}

static int32_t read_asset(void *stream, uint8_t *into, int32_t room) {
  return (int32_t)fread(into, 1, room, stream);
}

static void close_asset(void *stream) { open_streams -= fclose(stream) == 0; }

static void release_assets(void *context) { *(char *)context = 0; }

// The app holds the first bundle, so an update installs nothing.
static void ship(BfConfig config) {
  char folder[] = "app";
  BfPackage package = {folder, open_asset, read_asset, close_asset, release_assets};
  BfClient *client;
  BfUpdated updated;
  BfStrings files;
  BfExtent extent;
  config.folder = "other";
  config.shipped = "package";
  OK(bf_client_open_package(&config, &package, &client));
  OK(bf_client_update(client, NULL, false, NULL, &updated));
  OK(bf_client_locate(client, "core", &files));
  EXPECT(bf_client_extent(client, files.items[0], &extent) == BF_STATUS_IO);
  printf("with %s in the app: %d files\n", name_of(files.items[0]), (int)updated.installed);
  bf_strings_free(&files);
  bf_client_free(client);
  EXPECT(open_streams == 0 && folder[0] == 0);
}

static int32_t sign(void *context, const char *url, uint8_t *into, int32_t room) {
  ++*(int *)context;
  return snprintf((char *)into, (size_t)room, "%s", url);
}

static void release_signer(void *context) { *(int *)context = -1; }

static void give_back(BfClient *client) {
  const char *names[] = {"cl*", "core"}, *lines[] = {"Authorization: ticket", "no colon"};
  BfSelection cloak = {.bundles = {&names[0], 1}}, core = {.bundles = {&names[1], 1}};
  BfStrings good = {&lines[0], 1}, bad = {&lines[1], 1}, list;
  int signed_urls = 0;
  BfSigner signer = {&signed_urls, sign, release_signer};
  BfUpdated updated;
  uint64_t freed;
  EXPECT(bf_client_remove(client, &core, &freed) == BF_STATUS_REQUIRED);
  OK(bf_client_remove(client, &cloak, &freed));
  EXPECT(freed == 2000);
  EXPECT(bf_client_set_headers(client, &bad) == BF_STATUS_INVALID);
  OK(bf_client_set_headers(client, &good));
  OK(bf_client_set_signer(client, &signer));
  EXPECT(bf_client_choose(client, "fr") == BF_STATUS_INVALID);
  OK(bf_client_choose(client, "language=fr"));
  OK(bf_client_update(client, &cloak, false, NULL, &updated));
  OK(bf_client_set_signer(client, NULL));
  EXPECT(updated.installed == 2 && signed_urls == -1);
  OK(bf_client_variants(client, &list));
  EXPECT(list.count == 0);
  bf_strings_free(&list);
  OK(bf_client_denied(client, &list));
  EXPECT(list.count == 0);
  bf_strings_free(&list);
}

int main(int count, const char **arguments) {
  EXPECT(count == 4);
  BfClient *client;
  BfUpdated updated;
  BfConfig config = bf_config_default();
  EXPECT(bf_client_open(NULL, &client) == BF_STATUS_INVALID);
  EXPECT(bf_client_open(&config, &client) == BF_STATUS_INVALID);
  config.sites = (BfStrings){&arguments[1], 1};
  config.keys = (BfStrings){&arguments[2], 1};
  config.folder = arguments[3];
  config.channel = "live";
  config.app_version = "1.9";
  OK(bf_client_open(&config, &client));
  EXPECT(bf_client_update(client, NULL, false, NULL, &updated) == BF_STATUS_APP_TOO_OLD);
  bf_client_free(client);

  config.app_version = "2.0";
  OK(bf_client_open(&config, &client));
  update(client);
  load(client);
  give_back(client);
  bf_client_free(client);
  ship(config);
  return 0;
}
