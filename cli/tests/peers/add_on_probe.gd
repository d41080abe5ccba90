# The probe, with steps that use the add-on.
extends "probe.gd"

var signals := {}


func run(steps):
	Bundlefarm.progress.connect(func(done, total): signals["all" if done == total else "part"] = true)
	Bundlefarm.cancelled.connect(func(): signals.cancelled = true)
	Bundlefarm.failed.connect(func(_result, message): signals.failed = true; printerr(message))
	for step in steps:
		print("probe: ", await take(step.get_slice(":", 0), step.get_slice(":", 1), step))
	get_tree().quit()


func take(verb, argument, step):
	match verb:
		"update":
			return Bundlefarm.Result.find_key(await Bundlefarm.update())
		"fetch":
			return await Bundlefarm.fetch("res://" + argument)
		"remove":
			return await Bundlefarm.remove(argument)
		"variant":
			Bundlefarm.variants = [argument]
			return argument
		"denied":
			return ",".join(Bundlefarm.denied)
		"cancel":
			Bundlefarm.cancel()
			return "asked"
		"version":
			return Bundlefarm.version if Bundlefarm.version else "app"
		"notes":
			return Bundlefarm.notes if Bundlefarm.notes else "none"
		"latest_notes":
			return Bundlefarm.latest_notes
		"device":
			Bundlefarm.device = argument
			return argument
		"ahead":
			return await Bundlefarm.fetch_ahead()
		"signalled":
			return signals.has(argument)
		"tr":
			return tr(argument)
		"theme":
			return ThemeDB.get_project_theme().default_font_size
		"bus":
			return AudioServer.get_bus_volume_db(0)
		"status":
			while get_tree().current_scene.get_node("%Bar").visible:
				await get_tree().process_frame
			return get_tree().current_scene.get_node("%Status").text.replace(" ", "_")
		"press":
			get_tree().current_scene.get_node("%" + argument).pressed.emit()
			await get_tree().scene_changed
			return get_tree().current_scene.name
	return describe(step)
