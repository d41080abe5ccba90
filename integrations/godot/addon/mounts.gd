## The packs that the engine has mounted. It cannot unmount one, but a later pack can remove files.

const Settings := preload("settings.gd")

var _packs := {}
var _assets := {}


## The bundles in the app, for a start without the native client.
static func shipped() -> Dictionary:
	var content := {"packs": [], "assets": []}
	var listing := Settings.SHIPPED.path_join("manifest.json")
	if FileAccess.file_exists(listing):
		for bundle: Dictionary in JSON.parse_string(FileAccess.get_file_as_string(listing)).bundles:
			if FileAccess.file_exists(Settings.SHIPPED.path_join(bundle.file)):
				content.packs.append(Settings.SHIPPED.path_join(bundle.file))
				content.assets.append_array(bundle.assets.map(func(it: String) -> String: return "res://" + it))
	return content


static func is_in_use(assets: PackedStringArray, tree: SceneTree) -> bool:
	# A scene's nodes outlive its place in the resource cache.
	var scenes := {}
	for node in tree.root.find_children("*", "", true, false):
		scenes[node.scene_file_path] = true
	var translated := _translations().map(func(path: String) -> String: return path.get_basename().get_basename())
	for asset in assets:
		if scenes.has(asset) or ResourceLoader.has_cached(asset) or asset.get_basename() in translated:
			return true
	return false


static func _translations() -> Array:
	return Array(ProjectSettings.get_setting("internationalization/locale/translations", [])).map(ResourceUID.ensure_path)


func has(asset: String) -> bool:
	return _assets.has(asset)


## `content` has `packs` in their order, and the `assets` in them.
func mount(content: Dictionary) -> void:
	for pack: String in content.packs:
		if not _packs.has(pack) and not ProjectSettings.load_resource_pack(pack):
			push_error("Bundlefarm: the engine cannot mount " + pack)
		_packs[pack] = true
	for asset: String in content.assets:
		_assets[asset] = true


## For when the files of the packs that held `outdated` have been replaced or deleted.
func replace(outdated: PackedStringArray, content: Dictionary) -> void:
	if not outdated.is_empty():
		var pack := Settings.FOLDER.path_join(".bundlefarm/outdated.pck")
		var packer := PCKPacker.new()
		packer.pck_start(pack)
		# Every mount reads these two again, from the last pack that had them.
		var tables := {"global_script_class_cache.cfg": "list=[]\n".to_utf8_buffer(), "uid_cache.bin": PackedByteArray([0, 0, 0, 0])}
		var is_hidden: bool = ProjectSettings.get_setting("application/config/use_hidden_project_data_directory")
		for table: String in tables:
			var source := pack.get_base_dir().path_join(table)
			var file := FileAccess.open(source, FileAccess.WRITE)
			file.store_buffer(tables[table])
			file.close()
			packer.add_file(("res://.godot/" if is_hidden else "res://godot/") + table, source)
		for asset in outdated:
			for ending: String in ["", ".remap", ".import"]:
				packer.add_file_removal(asset + ending)
		packer.flush()
		ProjectSettings.load_resource_pack(pack)
	_packs.clear()
	_assets.clear()
	mount(content)


## The engine reads the theme, the translations and the bus layout before any pack is mounted.
func reload_what_the_engine_loaded() -> void:
	for path: String in _assets.keys() + _translations():
		if ResourceLoader.has_cached(path):
			ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_REPLACE)
	var buses := ResourceUID.ensure_path(ProjectSettings.get_setting("audio/buses/default_bus_layout"))
	if has(buses):
		AudioServer.set_bus_layout(load(buses))
