using UnityEditor;
using UnityEditor.SceneManagement;

public static class LanternMenu
{
    [MenuItem("Lantern/Open the title scene")]
    static void OpenTitle() => EditorSceneManager.OpenScene("Assets/Scenes/Title/Title.unity");
}
