extends Node
## Mounts the installed content before any other autoload, and keeps it up to date. In the editor
## it does nothing, and every call succeeds.

## Bytes of the running update or fetch.
signal progress(done: int, total: int)
## [method update] has ended with [constant UP_TO_DATE], [constant UPDATED] or [constant RESTART_NEEDED].
signal updated(result: Result)
signal cancelled
signal failed(result: Result, message: String)

enum Result {
	UP_TO_DATE,
	## The new content is mounted.
	UPDATED,
	## The new content replaces something that is loaded, so it waits for the next start.
	RESTART_NEEDED,
	CANCELLED,
	OFFLINE,
	APP_TOO_OLD,
	DISK_FULL,
	FAILED,
	## The site does not let this player have the guarded bundle.
	DENIED,
}

const Settings := preload("settings.gd")
const Mounts := preload("mounts.gd")

## Of the release that the game runs on. Empty for the content that came with the app.
var version := ""
## That release's notes, as plain text.
var notes := ""
## Of the release that the last [method update] found, which may wait for a restart.
var latest_notes := ""
## By the last [method update] or [method fetch_ahead].
var downloaded_bytes := 0
## Places the player in a rollout, and is never sent anywhere. Set it before [method update]. If it
## is empty, the add-on keeps a random one.
var device := ""
## Each is "Name: value", and goes with every request.
var headers := PackedStringArray()
## Such as "language=fr". The next [method update] switches to them, and the install remembers them.
var variants := PackedStringArray()
## The bundles that the last [method update] had to leave out, since the site refused them.
var denied := PackedStringArray()

var _client: RefCounted
## Why there is no client.
var _fault := {}
var _mounts := Mounts.new()
var _is_busy := false


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS
	if OS.has_feature("editor"):
		return
	var content := {"reason": "FAILED", "message": "the add-on's native library is missing"}
	if GDExtensionManager.load_extension(Settings.EXTENSION) == GDExtensionManager.LOAD_STATUS_OK:
		var settings := Settings.current()
		settings.folder = ProjectSettings.globalize_path(Settings.FOLDER)
		settings.shipped = Settings.SHIPPED
		settings.app_version = ProjectSettings.get_setting("application/config/version", "")
		_client = ClassDB.instantiate("BundlefarmClient")
		content = _client.open(settings)
	if content.has("reason"):
		# The game still starts, as it was exported.
		push_error("Bundlefarm: " + content.message)
		_fault = content
		_mounts.mount(Mounts.shipped())
		return
	version = content.version
	notes = content.notes
	_mounts.mount(content)
	if not version.is_empty():
		_mounts.reload_what_the_engine_loaded()


## Downloads the live release. The game never runs on a mix of two: see [enum Result].
func update() -> Result:
	if OS.has_feature("editor"):
		return _succeed(Result.UP_TO_DATE)
	var download := await _run(func() -> void: _client.start_download(device))
	if download.has("reason"):
		return _fail(download)
	downloaded_bytes = download.bytes
	latest_notes = download.notes
	denied = download.denied
	if download.is_new and Mounts.is_in_use(download.outdated + download.incoming, get_tree()):
		return _succeed(Result.RESTART_NEEDED)
	var content: Dictionary = _client.install()
	if content.has("reason"):
		return _fail(content)
	version = content.version
	notes = content.notes
	_mounts.replace(download.outdated, content)
	return _succeed(Result.UPDATED if download.is_new else Result.UP_TO_DATE)


## Downloads the staged release, if the publisher allows that, so that the [method update] to it
## downloads nothing. Returns whether there is one, and it is now here.
func fetch_ahead() -> bool:
	if OS.has_feature("editor"):
		return false
	var ahead := await _run(func() -> void: _client.start_fetch_ahead())
	if ahead.has("reason"):
		_fail(ahead)
		return false
	downloaded_bytes = ahead.bytes
	return ahead.found


## Whether the game has [param path] in its current version, so that [method fetch] needs no network.
func has(path: String) -> bool:
	if OS.has_feature("editor"):
		return true
	# Under a release, a copy that the app holds outside the bundles may be an old one.
	return _mounts.has(ResourceUID.ensure_path(path)) or (version.is_empty() and ResourceLoader.exists(path))


## Downloads and mounts the bundle that holds [param path], and those that it needs.
func fetch(path: String) -> bool:
	if has(path):
		return true
	var asset := ResourceUID.ensure_path(path).trim_prefix("res://")
	var content := await _run(func() -> void: _client.start_fetch(asset))
	if content.has("reason"):
		_fail(content)
		return false
	_mounts.mount(content)
	return true


## Gives back the bundles that match [param bundle], with the dependencies that nothing else needs.
## It fails with [constant RESTART_NEEDED] while one of their assets is loaded.
func remove(bundle: String) -> bool:
	if OS.has_feature("editor"):
		return true
	while _is_busy:
		await get_tree().process_frame
	var leaving: Dictionary = _client.would_remove(bundle) if _fault.is_empty() else _fault
	if not leaving.has("reason") and Mounts.is_in_use(leaving.assets, get_tree()):
		leaving = {"reason": "RESTART_NEEDED", "message": bundle + " is in use"}
	var content: Dictionary = leaving if leaving.has("reason") else _client.remove(bundle)
	if content.has("reason"):
		_fail(content)
		return false
	_mounts.replace(leaving.assets, content)
	return true


## Stops the running update or fetch. What it has downloaded is kept.
func cancel() -> void:
	if _is_busy:
		_client.cancel()


## Quits, and on a desktop starts the game again.
func restart() -> void:
	var arguments := OS.get_cmdline_args()
	if DisplayServer.get_name() == "headless":
		arguments.append("--headless")
	if not OS.get_cmdline_user_args().is_empty():
		arguments += PackedStringArray(["--"]) + OS.get_cmdline_user_args()
	OS.set_restart_on_exit(true, arguments)
	get_tree().quit()


## Jobs take turns, so that no file changes under a fetch.
func _run(start: Callable) -> Dictionary:
	if not _fault.is_empty():
		return _fault
	while _is_busy:
		await get_tree().process_frame
	var configured: Dictionary = _client.configure(headers, variants)
	if configured.has("reason"):
		return configured
	_is_busy = true
	start.call()
	var state := {"running": true}
	var told := [0, 0]
	while state.has("running"):
		await get_tree().process_frame
		state = _client.poll()
		if [state.get("done", 0), state.get("total", 0)] != told:
			told = [state.done, state.total]
			progress.emit(state.done, state.total)
	_is_busy = false
	return state


func _succeed(result: Result) -> Result:
	updated.emit(result)
	return result


func _fail(answer: Dictionary) -> Result:
	var result: Result = Result[answer.reason]
	if result == Result.CANCELLED:
		cancelled.emit()
	else:
		failed.emit(result, answer.message)
	return result
