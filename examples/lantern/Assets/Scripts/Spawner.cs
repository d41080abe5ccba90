using UnityEngine;

// Places a prefab at this object's position after a delay.
public class Spawner : MonoBehaviour
{
    public GameObject prefab;
    public float delay;

    void Start() => Invoke(nameof(Spawn), delay);

    void Spawn() => Instantiate(prefab, transform.position, Quaternion.identity);
}
