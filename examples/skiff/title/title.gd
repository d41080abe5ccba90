extends Control
## Updates the game, and starts a level. The levels are not preloaded, so they can be replaced
## while this screen is up.


func _ready() -> void:
	%Harbour.pressed.connect(_play.bind("res://harbour/harbour.tscn"))
	%Reef.pressed.connect(_play.bind("res://reef/reef.tscn"))
	%Cancel.pressed.connect(Bundlefarm.cancel)
	Bundlefarm.progress.connect(_show_progress)
	Bundlefarm.failed.connect(_show_failure)

	_set_busy(true, "Looking for updates")
	match await Bundlefarm.update():
		Bundlefarm.Result.RESTART_NEEDED:
			Bundlefarm.restart()
		Bundlefarm.Result.UP_TO_DATE, Bundlefarm.Result.UPDATED:
			%Status.text = "Content " + Bundlefarm.version
		Bundlefarm.Result.CANCELLED:
			%Status.text = "The update will go on next time"
	_set_busy(false)


func _play(level: String) -> void:
	_set_busy(true, "Casting off")
	if await Bundlefarm.fetch(level):
		get_tree().change_scene_to_file(level)
	else:
		_set_busy(false)


func _set_busy(is_busy: bool, status: String = %Status.text) -> void:
	%Status.text = status
	%Harbour.disabled = is_busy
	%Reef.disabled = is_busy
	%Bar.visible = is_busy
	%Bar.value = 0
	%Cancel.visible = is_busy


func _show_progress(done: int, total: int) -> void:
	%Bar.max_value = total
	%Bar.value = done
	%Status.text = "%s of %s" % [String.humanize_size(done), String.humanize_size(total)]


func _show_failure(result: Bundlefarm.Result, message: String) -> void:
	match result:
		Bundlefarm.Result.OFFLINE:
			%Status.text = "Playing offline"
		Bundlefarm.Result.APP_TOO_OLD:
			%Status.text = "There is a new version of the game in the store"
		_:
			%Status.text = message
